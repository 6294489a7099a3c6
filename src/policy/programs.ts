import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { refuse } from "../base/errors.ts";
import { fillReferences } from "../base/variable-references.ts";
import { BASE_VARIABLES } from "../definitions/compile/programs.ts";
import { explainHowToSetKeys, getSlotLabel } from "../definitions/compile/slots.ts";
import type { Variables } from "../definitions/schemas/programs.ts";
import type { Secrets } from "../net/secrets.ts";
import { secretStage } from "./rails/text-stages.ts";
import type { Task } from "./task.ts";

const STDERR_KEPT = 1000;

const refuseUnset = (label: string): never => refuse(`${label} is not set.`, explainHowToSetKeys([label]));

/** Puts the operator's variables into a text of dept.yaml. Throws when one is not set and has no default. */
export function fillVariables(text: string, secrets: Secrets): string {
  return fillReferences(text, ({ name, fallback }) => {
    const value = BASE_VARIABLES.includes(name) ? process.env[name] : secrets.get(name);
    return value || (fallback ?? refuseUnset(name));
  });
}

/** The whole environment of a program that this member uses. Only its own slots can be in it. */
export function buildEnvironment({ run, member }: Task, declared: Variables = {}): Record<string, string> {
  const readValue = (source: Variables[string]): string => {
    if (typeof source === "string") return fillVariables(source, run.secrets);
    if ("from" in source) return run.secrets.get(source.from) ?? refuseUnset(source.from);
    const slot = member.agent.credential_slots?.find(({ ref }) => ref === source.slot);
    const value = slot && run.secrets.getForSlot(slot);
    return value ?? refuseUnset(getSlotLabel(slot ?? { ref: source.slot, owner: member.slug }));
  };
  const base = BASE_VARIABLES.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]]));
  const own = Object.entries(declared).map(([name, value]) => [name, readValue(value)]);
  return Object.fromEntries([...base, ...own]);
}

export interface Program {
  child: ChildProcessWithoutNullStreams;
  /** Resolves when it has ended and its output is all read. Status 127 means that there is no such program. */
  ended: Promise<{ code: number | null; signal: string | null }>;
  /** Asks it to end. */
  terminate(): void;
  /** Ends it, and all that it started. Output that is not yet read is dropped. */
  kill(): void;
}

/** The guard waits on a pipe that only Dept holds, so even after `kill -9` of Dept it ends the program's whole group. */
const GUARDED = '(read _ <&3; kill -s KILL 0) </dev/null >/dev/null 2>&1 & exec "$@" 3<&-';

/** The one way in which a program is started. Its arguments are never read by a shell, and it never outlives Dept. */
export function startProgram(
  command: string,
  args: string[],
  options: { cwd: string; env: Record<string, string> },
): Program {
  const child = (
    process.platform === "win32"
      ? spawn(command, args, { ...options, windowsHide: true })
      : spawn("/bin/sh", ["-c", GUARDED, "dept", command, ...args], {
          ...options,
          detached: true,
          stdio: ["pipe", "pipe", "pipe", "pipe"],
        })
  ) as ChildProcessWithoutNullStreams;
  const endGroup = (): void => void child.stdio[3]?.destroy();
  const kill = (): void => {
    child.kill("SIGKILL");
    for (const stream of child.stdio) stream?.destroy();
  };
  // It may end before it has read its input, which its status then tells.
  child.stdin.on("error", () => {});
  child.once("exit", endGroup);
  const ended: Program["ended"] = new Promise((resolve) => {
    child.once("error", () => resolve({ code: 127, signal: null }));
    child.once("close", (code, signal) => resolve({ code, signal }));
  });
  return { child, ended, terminate: () => void child.kill("SIGTERM"), kill };
}

/** Starts to read its stderr. The function gives the end of that so far, masked before it was cut. */
export function captureStderr({ child: { stderr } }: Program, secrets: Secrets): () => string {
  const mask = secretStage(secrets);
  let kept = "";
  const keep = (text: string): void => {
    kept = (kept + text).slice(-STDERR_KEPT);
  };
  stderr.setEncoding("utf8").on("data", (chunk: string) => keep(mask(chunk, false)));
  stderr.once("end", () => keep(mask("", true)));
  return () => kept.toWellFormed().trim();
}
