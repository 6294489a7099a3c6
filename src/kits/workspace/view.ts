import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join, posix, relative, resolve, sep } from "node:path";
import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { Attachment } from "../../journal/events.ts";
import { listThreadFiles } from "../../journal/task-files.ts";
import type { Task } from "../../policy/task.ts";
import { hasGitPart, refused, resolveInside } from "../../policy/workspace/confine.ts";
import { openWorkspace } from "../../policy/workspace/place.ts";
import { canWriteWorkspace, listSharedFolders } from "./declared.ts";
import type { WorkspaceProject } from "./schema.ts";
import { findSharedFolderError } from "./shared-folders.ts";

export const WORKSPACE = "/workspace";
export const SHARED = "/shared";
export const ATTACHMENTS = "/attachments";

/** A folder, and where a member sees it. */
export interface Mount {
  at: string;
  root: string;
  isWritable: boolean;
}

export interface Place {
  mount: Mount;
  real: string;
}

/** As the member would write it. */
export function toMemberPath({ at, root }: Mount, real: string): string {
  const path = relative(root, real).replaceAll(sep, "/");
  return at === WORKSPACE ? path || "." : posix.join(at, path);
}

/** All the files that one task can see. Its tools and its commands have the same. */
export class WorkspaceView {
  readonly task: Task;
  readonly workspace: Mount;
  /** Dept's own, for this task alone. It lasts through restarts, until the task ends. */
  readonly scratch: string;
  /** The workspace's size as this task last knew it. Measuring it for each write would be slow. */
  usedBytes?: number;

  constructor(task: Task) {
    const { files, own } = openWorkspace(task);
    const id = sha256(`${task.run.state.start.run_id} ${task.state.origin.task}`).slice(0, 20);
    this.task = task;
    const isWritable = canWriteWorkspace(task.member.agent);
    this.workspace = { at: WORKSPACE, root: realpathSync.native(files), isWritable };
    this.scratch = join(realpathSync.native(own), "tasks", id);
  }

  folder(name: string): string {
    const folder = join(this.scratch, name);
    mkdirSync(folder, { recursive: true });
    return folder;
  }

  /** Checked at each use, since a run's manifests are pinned and dept.yaml is not. */
  shared(): Mount[] {
    const { run, member } = this.task;
    const { dir, storeFile } = run.host;
    const settings: WorkspaceProject = run.host.settings;
    return listSharedFolders(member.agent, settings).map(({ name, isWritable }) => {
      const fault = findSharedFolderError(name, dir, settings, run.currentFiles().kits, storeFile);
      if (fault) throw new DeptError("usage", ...fault);
      const root = realpathSync.native(resolve(dir, settings.shared_folders?.[name]?.path as string));
      return { at: `${SHARED}/${name}`, root, isWritable };
    });
  }

  /** The newest file of each name that the task holds. They are written out when they are first looked for. */
  async attachments(): Promise<Mount> {
    const root = this.folder("attachments");
    const ids = this.folder("attachment-ids");
    const newest = new Map(listThreadFiles(this.task.run, this.task.state).map((file) => [fitName(file), file]));
    for (const [name, { id }] of newest) {
      const path = join(root, name);
      const mark = join(ids, sha256(name));
      if (existsSync(mark) && readFileSync(mark, "utf8") === id) continue;
      const bytes = await this.task.run.store.readFile(id);
      writeFileSync(`${mark}.part`, bytes);
      renameSync(`${mark}.part`, path);
      writeFileSync(mark, id);
    }
    return { at: ATTACHMENTS, root, isWritable: false };
  }

  async locate(path: string): Promise<Place> {
    const whole = posix.resolve(WORKSPACE, path);
    const isUnder = (at: string): boolean => `${whole}/`.startsWith(`${at}/`);
    const shared = isUnder(WORKSPACE) ? [] : this.shared();
    const mount = isUnder(ATTACHMENTS)
      ? await this.attachments()
      : [this.workspace, ...shared].find(({ at }) => isUnder(at));
    if (mount) return { mount, real: resolveInside(mount.root, posix.relative(mount.at, whole)) };
    const others = [...shared.map(({ at }) => at), ATTACHMENTS].join(", ");
    throw refused("That path leads out of the workspace.", `Give a path from its top, or one under ${others}.`);
  }

  async locateToWrite(path: string): Promise<Place> {
    const place = await this.locate(path);
    const { mount, real } = place;
    if (!mount.isWritable) throw refused(`${mount.at} is read-only for you.`, "Write in your workspace.");
    if (hasGitPart(path) || hasGitPart(relative(mount.root, real))) {
      throw refused("Nothing named .git can be written.", "Choose another path.");
    }
    if (real === mount.root) throw refused("That is a folder.", "Name a file in it.");
    return place;
  }
}

/** A name that a folder cannot hold gives way to the id. */
function fitName({ name, id }: Attachment): string {
  return /^\.+$|[/\\\p{Cc}]|^$/u.test(name) || Buffer.byteLength(name) > 255 ? id : name;
}
