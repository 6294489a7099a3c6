import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { call } from "../rig/model-server.ts";
import { makeFolder, setUp, writeFiles } from "../rig/project.ts";

if (spawnSync("git", ["--version"]).status !== 0) throw new Error("These tests need git on PATH. Install Git.");

const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };

export function gitIn(cwd) {
  const identity = ["-c", "user.name=Person", "-c", "user.email=person@example.com"];
  return (...args) => execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** A bare repository whose default branch holds these files. `add` commits as a person would, from another clone. */
export function makeRepository(files = { "a.txt": "one\n" }, branch = "main") {
  const path = join(makeFolder(), "shop.git");
  const clone = makeFolder();
  const inClone = gitIn(clone);
  inClone("init", "--bare", `--initial-branch=${branch}`, path);
  inClone("init", `--initial-branch=${branch}`);
  const add = (more, to = branch) => {
    writeFiles(clone, more);
    inClone("add", ".");
    inClone("commit", "-m", "By a person");
    inClone("push", path, `HEAD:refs/heads/${to}`);
  };
  add(files);
  const git = gitIn(path);
  return {
    path,
    git,
    add,
    subjects: (range) => git("log", "--format=%s", range).split("\n").filter(Boolean),
    /** The repository's own hook, as its owner would set one. */
    hook(name, script) {
      writeFiles(path, { [`hooks/${name}`]: `#!/bin/sh\n${script}\n` });
      chmodSync(join(path, "hooks", name), 0o755);
    },
  };
}

export const READER = { workspace: { repository: "shop" } };
export const builderOf = (...branches) => ({ workspace: { repository: "shop", access: "write", branches } });

export const write = (path, content) => call("write_file", { path, content });
export const commit = (message = "Change it") => call("git_commit", { message });
export const push = (branch = "dept/x") => call("git_push", { branch });
export const change = (path, content, branch = "dept/x") => ({
  calls: [write(path, content), commit(`Write ${path}`), push(branch)],
});

/** A project with the repository "shop". Unless `agents` says otherwise, builder pushes to dept/* and reviewer reads. */
export async function setUpGit({ repo = makeRepository(), agents, repository, project, ...more }) {
  const rig = await setUp({
    ...more,
    agents: { builder: builderOf("dept/*"), reviewer: READER, ...agents },
    project: { repositories: { shop: { url: repo.path, ...repository } }, ...project },
  });
  return { ...rig, repo, resultsOf: (agent, at = -1) => rig.model.callsOf(agent).at(at).results };
}
