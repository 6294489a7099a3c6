import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { makeStateFolder } from "../../base/state-folder.ts";
import { findNamed, isFolder } from "../../definitions/parse/discover.ts";
import type { Host } from "../host.ts";
import { type Program, startProgram } from "../programs.ts";
import { findProgram, SEATBELT, tryCommand } from "./probe.ts";

/** What Dept keeps in its state folder for itself: the store, evaluations' answers, stored secrets and their key. */
const PRIVATE_STATE = /^(dept\.db|secrets$|secret\.key|evals$)/;
const HAS_PASSWORD = /^postgres(ql)?:\/\/([^/@:]*:[^/]+@|.*[?&]password=)/i;

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
  unsandboxed?: boolean;
}

interface Hidden {
  files: string[];
  /** It is hidden whole, so that a secret which is stored later is hidden too. */
  stateDir: string;
  /** The entries of that folder which stay within reach. */
  kept: string[];
}

function findSecretFiles({ dir, settings }: Host): string[] {
  const withPassword = HAS_PASSWORD.test(settings.store ?? "") ? findNamed(dir, ["dept"]) : [];
  return [".env", ...withPassword].map((file) => join(dir, file));
}

function findStoreFiles({ storeFile }: Host): string[] {
  const store = storeFile && existsSync(storeFile) ? realpathSync.native(storeFile) : undefined;
  return store ? ["", "-wal", "-shm"].map((ending) => store + ending) : [];
}

function findHidden(host: Host): Hidden {
  const { stateDir } = host;
  const files = [...findSecretFiles(host), ...findStoreFiles(host)];
  try {
    makeStateFolder(stateDir);
    mkdirSync(join(stateDir, "workspaces"), { recursive: true, mode: 0o700 });
  } catch {
    // In a project that cannot be written, no secret can be stored later either.
  }
  const state = existsSync(stateDir) ? realpathSync.native(stateDir) : "";
  return {
    files: files.filter((file) => existsSync(file) && !isFolder(file)).map((file) => realpathSync.native(file)),
    stateDir: state,
    kept: (state ? readdirSync(state) : [])
      .filter((entry) => !PRIVATE_STATE.test(entry))
      .map((entry) => join(state, entry)),
  };
}

function wrapInBubblewrap({ files, stateDir, kept }: Hidden): string[] {
  return [
    findProgram("bwrap") ?? "bwrap",
    "--dev-bind",
    "/",
    "/",
    // Root could otherwise undo the mounts, or go round them through another process.
    ...["SYS_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH"].flatMap((capability) => ["--cap-drop", `CAP_${capability}`]),
    ...(stateDir ? ["--tmpfs", stateDir, ...kept.flatMap((path) => ["--bind-try", path, path])] : []),
    ...files.flatMap((file) => ["--ro-bind", "/dev/null", file]),
    ...(stateDir ? ["--remount-ro", stateDir] : []),
    "--",
  ];
}

/** Paths go in as parameters, so that none is read as a part of the profile. The last rule that matches counts. */
function wrapInSeatbelt({ files, stateDir, kept }: Hidden): string[] {
  const paths: string[] = [];
  const rule = (verdict: string, path: string): string =>
    `(${verdict} file-read-data file-write* (subpath (param "P${paths.push(path) - 1}")))`;
  const profile = [
    "(version 1) (allow default)",
    ...(stateDir ? [rule("deny", stateDir)] : []),
    ...kept.map((path) => rule("allow", path)),
    ...files.map((file) => rule("deny", file)),
  ];
  return [SEATBELT, ...paths.flatMap((path, index) => ["-D", `P${index}=${path}`]), "-p", profile.join("\n")];
}

/** The shell gives status 127 for a program that is not found, as it does with no sandbox. */
function wrap(hidden: Hidden, argv: string[]): [string, string[]] {
  const [command = "", ...args] = (process.platform === "darwin" ? wrapInSeatbelt : wrapInBubblewrap)(hidden);
  return [command, [...args, "/bin/sh", "-c", 'exec "$@"', "dept", ...argv]];
}

let hasWorked = false;
const faults = new WeakMap<Host, Promise<string | undefined>>();

/** Why nothing can be hidden from a program here. A sandbox that has worked is not tried again. */
export async function findHidingFault(host: Host): Promise<string | undefined> {
  if (hasWorked) return undefined;
  const trial =
    faults.get(host) ?? tryCommand(() => wrap({ files: [], stateDir: "", kept: [] }, ["/bin/sh", "-c", ":"]));
  faults.set(host, trial);
  hasWorked ||= (await trial) === undefined;
  return trial;
}

/** An inode's number may be used again, so the time of birth counts too, unless `isBusy`: some systems give the last change for it. */
function identify(file: string, isBusy: boolean): string {
  try {
    const { dev, ino, birthtimeNs } = statSync(file, { bigint: true });
    return `${realpathSync.native(file)} ${dev} ${ino} ${isBusy ? "" : birthtimeNs}`;
  } catch {
    return "";
  }
}

/**
 * A program is kept only from the files that were there when it started. Call this before it starts. The function
 * that it gives tells whether one has been made or replaced since, so that the program must be started anew.
 */
export function watchHidden(host: Host, unsandboxed?: boolean): () => boolean {
  if (unsandboxed) return () => false;
  const look = (): string[] => [
    ...findSecretFiles(host).map((file) => identify(file, false)),
    ...findStoreFiles(host).map((file) => identify(file, true)),
  ];
  const covered = new Set(["", ...look()]);
  return () => hasWorked && look().some((identity) => !covered.has(identity));
}

/** Bubblewrap stays between Dept and the program. It passes no signal on, and reports one as a status. */
function seeThrough(program: Program): Program {
  const { pid } = program.child;
  const terminate = (): void => {
    if (program.child.exitCode !== null || program.child.signalCode !== null) return;
    try {
      const newest = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g)?.[1];
      process.kill(Number(newest), "SIGTERM");
    } catch {
      program.terminate();
    }
  };
  const ended = program.ended.then((end) => {
    const [signal] = Object.entries(constants.signals).find(([, number]) => number + 128 === end.code) ?? [];
    return signal ? { code: null, signal } : end;
  });
  return { ...program, ended, terminate };
}

/**
 * Gives the function that starts an MCP server or a coding agent. Where there is a sandbox, the program cannot read
 * .env, the store or the stored secrets. It keeps all other access.
 */
export async function prepareProgram(host: Host, launch: Launch): Promise<() => Program> {
  const { command, args, unsandboxed, ...options } = launch;
  if (unsandboxed || (await findHidingFault(host))) return () => startProgram(command, args, options);
  return () => {
    const program = startProgram(...wrap(findHidden(host), [command, ...args]), options);
    return process.platform === "linux" ? seeThrough(program) : program;
  };
}
