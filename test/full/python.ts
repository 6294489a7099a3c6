import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { withOwnProxy } from "../rig/own-proxy.ts";

export function cacheFolder() {
  const cache = resolve(process.env.DEPT_TEST_CACHE ?? join(homedir(), ".cache", "dept-tests"));
  mkdirSync(cache, { recursive: true });
  return cache;
}

export function run(command: string, args: string[], env = process.env) {
  return promisify(execFile)(command, args, { env: withOwnProxy(env), maxBuffer: 64 * 1024 * 1024 });
}

export function succeeds(command: string, args: string[]) {
  return run(command, args).then(
    () => true,
    () => false,
  );
}

/** Goes into cache names, so that editing a file rebuilds what was made from it. */
export function digest(...files: string[]) {
  const hash = createHash("sha256");
  for (const file of files) hash.update(readFileSync(file));
  return hash.digest("hex").slice(0, 12);
}

/** Environments embed their own path and cannot be renamed into place, so a marker records completion. */
export async function installOnce(directory: string, install: () => Promise<void>) {
  const marker = join(directory, ".complete");
  if (existsSync(marker)) return;
  rmSync(directory, { recursive: true, force: true });
  await install();
  writeFileSync(marker, "");
}

/** Gives the interpreter of a cached environment that holds what this requirements file lists. */
export async function preparePython(requirements: string) {
  const venv = join(cacheFolder(), `venv-${digest(requirements)}`);
  const python = join(venv, "bin", "python");
  await installOnce(venv, async () => {
    if (!(await succeeds("python3", ["-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))"]))) {
      throw new Error(
        "No python3 of version 3.11 or later with venv support is on PATH. " +
          "Install one (on Debian or Ubuntu: apt install python3 python3-venv).",
      );
    }
    await run("python3", ["-m", "venv", venv]);
    await run(python, ["-m", "pip", "install", "--quiet", "--no-cache-dir", "--requirement", requirements]);
  });
  return python;
}
