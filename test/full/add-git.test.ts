import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { addTo, contentsOf, makeProject, manifestIn, markdown, planFor } from "../cli/add-sources.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { listen } from "../rig/server.ts";

function makeRepository(files) {
  const dir = makeFolder();
  const git = (...args) => {
    const settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"];
    try {
      return execFileSync("git", [...settings, ...args], { cwd: dir, encoding: "utf8" }).trim();
    } catch (error) {
      throw error.code === "ENOENT" ? new Error("This test needs git on PATH. Install it.") : error;
    }
  };
  const commit = (more) => {
    writeFiles(dir, more);
    git("add", "--all");
    git("commit", "--quiet", "--no-verify", "-m", "Change");
    return git("rev-parse", "HEAD");
  };
  git("init", "--quiet");
  return { dir, git, commit, first: commit(files), url: pathToFileURL(dir).href };
}

const pinIn = (dir, slug) => JSON.parse(readFileSync(join(dir, "agents", slug, "source.lock"), "utf8"));

test("a repository is pinned at its commit, and a ref or a path chooses within it", async () => {
  const { git, commit, first, url } = makeRepository({ "a/one.md": markdown("one"), "b/two.md": markdown("two") });
  git("tag", "v1");
  const second = commit({ "a/one.md": markdown("one", "tools: Write") });
  const dir = makeProject();
  await addTo(dir, `${url}#v1:a`);
  expect(pinIn(dir, "one")).toMatchObject({ source: url, ref: "v1", commit: first, path: "a/one.md" });
  expect(existsSync(join(dir, "agents/two"))).toBe(false);
  expect((await planFor(dir, `${url}#${first}:a/one.md`)).agents).toMatchObject([{ change: "none" }]);
  await expect(addTo(dir, url)).rejects.toThrow("gives one more access");
  await (await planFor(dir, url)).apply({ allowWider: true });
  expect([pinIn(dir, "one").commit, manifestIn(dir, "one").workspace]).toEqual([second, { access: "write" }]);
});

test("a committed link is not followed, and a bad ref, path or server changes nothing", async () => {
  const outside = makeFolder({ "private.md": markdown("private") });
  const repository = makeRepository({ "agents/one.md": markdown("one") });
  symlinkSync(join(outside, "private.md"), join(repository.dir, "agents/linked.md"));
  symlinkSync(outside, join(repository.dir, "out"));
  repository.commit({});
  const { url } = repository;
  const server = await listen((_request, response) => response.writeHead(404).end());
  const dir = makeProject({ network: { allow_private: [server.host] } });
  const before = contentsOf(dir);
  expect(await planFor(dir, url)).toMatchObject({ agents: [{ slug: "one" }], skipped: [{ slug: "linked" }] });
  for (const [source, message] of [
    [`${url}#:out`, "has no out"],
    [`${url}#:../..`, "has no ../.."],
    [`${url}#--help`, "not a ref"],
    [`${url}#missing`, "could not be fetched"],
    [`${server.url}/gone.git`, "could not be fetched"],
  ])
    await expect(addTo(dir, source)).rejects.toThrow(message);
  expect(contentsOf(dir)).toEqual(before);
});
