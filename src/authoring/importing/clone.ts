import { mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { DeptError, refuse } from "../../base/errors.ts";
import { sum } from "../../base/lists.ts";
import { configureRoute } from "../../policy/git/address.ts";
import { runGit } from "../../policy/git/run-git.ts";
import type { Host } from "../../policy/host.ts";
import { MAX_SOURCE_BYTES, MAX_SOURCE_FILES, MIB } from "./tree.ts";

const WATCH_MS = 100;

function tooLarge(): DeptError {
  const cause = `The repository is larger than ${MAX_SOURCE_BYTES / MIB} MiB or ${MAX_SOURCE_FILES} files.`;
  return new DeptError("too_large", cause, "Clone it yourself, and add a folder of it.");
}

const measureFolder = (folder: string): number =>
  sum(readdirSync(folder), (file) => statSync(join(folder, file), { throwIfNoEntry: false })?.size ?? 0);

/** Writes the files of one commit under `scratch`. No hook, filter or submodule comes with them. */
export async function clone(
  address: URL,
  ref: string,
  scratch: string,
  { settings, env }: Host,
  outer: AbortSignal,
): Promise<{ root: string; commit: string }> {
  const url = address.href;
  const route =
    address.protocol === "file:" ? {} : await configureRoute(address, settings.network?.allow_private ?? [], env);
  const root = join(scratch, "files");
  const gitDir = join(scratch, "git");
  const growth = new AbortController();
  const options = {
    cwd: scratch,
    signal: AbortSignal.any([outer, growth.signal]),
    env: { GIT_ALLOW_PROTOCOL: "file:https:http" },
    // What arrives stays in one pack, whose size can be watched.
    config: { "fetch.unpackLimit": "1", ...route },
    maxBytes: 16 * MIB,
  };
  const git = async (...args: string[]): Promise<string> => {
    const { ok, stdout, stderr, isCut } = await runGit([`--git-dir=${gitDir}`, ...args], options);
    if (ok) return stdout.trim();
    if (isCut) throw tooLarge();
    const [firstLine = ""] = stderr.split("\n");
    const cause = firstLine.replace(/^fatal: /, "").slice(0, 300);
    const remedy =
      "Check the URL and the ref. For a private or moved repository, clone it yourself and add the folder.";
    refuse(`${url} could not be fetched (${cause}).`, remedy);
  };
  await git("init", "--quiet", "--bare");
  const watch = setInterval(() => {
    if (measureFolder(join(gitDir, "objects", "pack")) > MAX_SOURCE_BYTES) growth.abort(tooLarge());
  }, WATCH_MS);
  await git("fetch", "--quiet", "--depth=1", "--no-tags", "--", url, ref).finally(() => clearInterval(watch));
  const commit = await git("rev-parse", "--verify", "FETCH_HEAD^{commit}");
  const entries = (await git("ls-tree", "-r", "-l", commit)).split("\n");
  const bytes = sum(entries, (line) => Number(line.split(/\s+/)[3]) || 0);
  if (entries.length > MAX_SOURCE_FILES || bytes > MAX_SOURCE_BYTES) throw tooLarge();
  mkdirSync(root);
  await git(`--work-tree=${root}`, "read-tree", "--reset", "-u", commit);
  return { root, commit };
}
