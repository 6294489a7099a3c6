import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Makes a project's `.dept`. It holds prompts, answers, workspaces and keys, so it is private and kept out of git. */
export function makeStateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  if (!existsSync(join(path, ".gitignore"))) writeFileSync(join(path, ".gitignore"), "*\n");
}
