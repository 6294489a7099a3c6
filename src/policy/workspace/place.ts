import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../base/hash.ts";
import { makeStateFolder } from "../../base/state-folder.ts";
import type { Task } from "../task.ts";

/** A member's folders for one context. */
export interface Workspace {
  /** All that its tools and commands can see. */
  files: string;
  /** Dept's own, such as a checkout's git directory. No tool or command can write here. */
  own: string;
}

/** The folder that holds the workspaces of all a context's members. */
export function getWorkspacesFolder(stateDir: string, context: string): string {
  return join(stateDir, "workspaces", sha256(context).slice(0, 24));
}

/** Two aliases of one agent get two. The hash keeps names that differ only in letter case apart. */
export function openWorkspace({ run, member }: Task): Workspace {
  const place = `${member.slug}-${sha256(JSON.stringify([member.alias, member.slug])).slice(0, 8)}`;
  const root = join(getWorkspacesFolder(run.host.stateDir, run.state.start.context_id), place);
  const workspace = { files: join(root, "files"), own: join(root, "own") };
  makeStateFolder(run.host.stateDir);
  for (const folder of Object.values(workspace)) mkdirSync(folder, { recursive: true, mode: 0o700 });
  return workspace;
}
