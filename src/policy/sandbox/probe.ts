import { accessSync, constants } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { text } from "node:stream/consumers";
import { startProgram } from "../programs.ts";

const PROBE_MS = 10_000;
export const SEATBELT = "/usr/bin/sandbox-exec";

export function findProgram(name: string): string | undefined {
  const canRun = (path: string): boolean => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  };
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).find(canRun);
}

/** Why a command that does nothing fails in the sandbox. */
export async function tryCommand(wrap: () => [string, string[]]): Promise<string | undefined> {
  if (!["linux", "darwin"].includes(process.platform)) return `Dept has none for ${process.platform}`;
  if (process.platform === "linux" && !findProgram("bwrap")) return "bubblewrap (bwrap) is not installed";
  const { child, ended, kill } = startProgram(...wrap(), { cwd: "/", env: {} });
  const timer = setTimeout(kill, PROBE_MS);
  const [said, { code }] = await Promise.all([text(child.stderr).catch(() => ""), ended]);
  clearTimeout(timer);
  return code === 0 ? undefined : `a trial command failed (${said.trim().split("\n")[0] || `status ${code}`})`;
}
