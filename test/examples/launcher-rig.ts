import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { expect, inject, onTestFinished } from "vitest";
import { BARE_ENV } from "../rig/cli.ts";
import { makeFolder } from "../rig/project.ts";
import { until } from "../rig/server.ts";

/** Starts an example as its one command does, with no key. */
export async function startExample(name, ...flags) {
  const dir = makeFolder();
  const options = { cwd: dir, env: { ...BARE_ENV, DEPT_CLI: inject("cli"), TMPDIR: dir } };
  const child = spawn(process.execPath, [resolve(`examples/${name}/start.mjs`), ...flags], options);
  const closed = once(child, "close");
  onTestFinished(() => void child.kill());
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));

  /** Waits until the terminal shows `pattern`, and gives its first group. */
  async function read(pattern) {
    await until(() => pattern.test(output) || child.exitCode !== null).catch(() => {});
    expect(output).toMatch(pattern);
    return pattern.exec(output)[1];
  }

  await read(/SCRIPTED.*Ctrl-C/s);
  const slackUrl = await read(/Slack,? at (http:[\d./:]+\d)/);
  const slack = {
    read: async () => (await fetch(`${slackUrl}/page/state`)).json(),
    async act(action, body) {
      const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
      return (await fetch(`${slackUrl}/page/${action}`, request)).json();
    },
  };

  /** Presses Ctrl-C, which must leave no server and no project. Gives all that was printed. */
  async function stop() {
    const server = await read(/(http:\S+)\/\?token=/);
    child.kill("SIGINT");
    expect((await closed)[0]).toBe(0);
    await expect(fetch(`${server}/healthz`)).rejects.toThrow();
    expect(readdirSync(dir).filter((entry) => entry.startsWith("dept-example"))).toEqual([]);
    return output;
  }
  return { read, slack, stop };
}
