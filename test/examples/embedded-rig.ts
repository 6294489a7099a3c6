import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { expect, inject, onTestFinished } from "vitest";
import { BARE_ENV } from "../rig/cli.ts";
import { makeFolder } from "../rig/project.ts";
import { listen, sendJson, until } from "../rig/server.ts";

/** Starts the example as its one command does, with no key and an Ollama that has no model. */
export async function startEmbedded(env = {}) {
  const [dir, ollama] = [makeFolder(), await listen((_request, response) => sendJson(response, { models: [] }))];
  const own = { DEPT_CLI: inject("cli"), DEPT_EXAMPLE_DIR: dir, OLLAMA_HOST: ollama.host, PORT: "0" };
  const options = { cwd: dir, env: { ...BARE_ENV, ...own, ...env } };
  const child = spawn(process.execPath, [resolve("examples/embedded/start.mjs")], options);
  const closed = once(child, "close");
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (output[name] += text));
  await until(() => output.stdout.includes("Ctrl-C") || child.exitCode !== null);
  expect(output).toMatchObject({ stdout: expect.stringContaining("SCRIPTED"), stderr: "" });
  const [, url, adminToken] = /inbox: (\S+)\/dept\/inbox\?token=(\S+)/.exec(output.stdout);
  return { url, adminToken, output, stop: () => child.kill() && closed };
}
