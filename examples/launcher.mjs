// Runs an example's team/ folder with the `dept` command, against stand-ins on loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { parse as parseEnv } from "dotenv";

const SCRIPTED = "scripted/demo";
const cli = process.env.DEPT_CLI || fileURLToPath(new URL("../dist/cli.js", import.meta.url));

/** Prints what a model may have written, with no control characters. */
export const say = (text) => console.log(text.replaceAll(/[^\P{Cc}\n]/gu, ""));

/** Reads `--model`, and the example's own `flags`. */
export function readOptions(usage, flags) {
  try {
    return parseArgs({ options: { model: { type: "string", default: SCRIPTED }, ...flags } }).values;
  } catch (error) {
    console.error(`error: ${error.message}\nUse: ${usage}`);
    return process.exit(2);
  }
}

function replaceHosts(file, hosts) {
  const before = readFileSync(file, "utf8");
  const text = before.replaceAll(/127\.0\.0\.1:\d+/g, (host) => hosts[host] ?? host);
  if (text === before) return;
  // The server may be reading it, and must not find half a file.
  writeFileSync(`${file}.new`, text);
  renameSync(`${file}.new`, file);
}

function copyTeam(team, hosts, model) {
  const dir = mkdtempSync(join(tmpdir(), "dept-example-"));
  process.on("exit", () => rmSync(dir, { recursive: true, force: true }));
  cpSync(team, dir, { recursive: true, filter: (path) => !/\.(dept|env)$/.test(path) });
  for (const name of readdirSync(dir, { recursive: true })) {
    if (name.endsWith(".yaml")) replaceHosts(join(dir, name), hosts);
  }
  appendFileSync(join(dir, "dept.yaml"), `model: ${JSON.stringify(model)}\n`);
  return dir;
}

/**
 * Serves a copy of `team`, in which each address in `hosts` is replaced by that of its stand-in. `keys` are the team's
 * variables. Ctrl-C stops the server, deletes the copy and ends this process, with its stand-ins.
 */
export async function launch({ team, hosts, keys, model }) {
  const dir = copyTeam(fileURLToPath(team), hosts, model);
  const env = { ...(existsSync(".env") && parseEnv(readFileSync(".env"))), ...process.env, ...keys, DEPT_STORE: "" };
  const children = [];

  function start(args, stdio) {
    // In a group of its own, it gets no second signal from the terminal, which would cut its clean stop short.
    const child = spawn(process.execPath, [cli, "-C", dir, ...args], { env, stdio, detached: true, windowsHide: true });
    const closed = once(child, "close").then(([code]) => code ?? 1);
    children.push({ child, closed });
    return { child, closed };
  }

  let stopping;
  async function stopAll(code) {
    for (const { child } of children) child.kill();
    await Promise.all(children.map(({ closed }) => closed));
    process.exit(code);
  }
  const stop = (code) => (stopping ??= stopAll(code));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop(0));
  process.on("exit", () => children.map(({ child }) => child.kill()));

  const server = start(["serve", "--port", "0", "--json", "--log-level", "warn"], ["ignore", "pipe", "inherit"]);
  server.closed.then(stop);
  const [line] = await once(createInterface(server.child.stdout), "line");
  const { url, admin_token: token } = JSON.parse(line);
  if (!url) {
    console.error(line);
    await stop(2);
  }
  replaceHosts(join(dir, "dept.yaml"), { "127.0.0.1:7420": new URL(url).host });
  say(
    model === SCRIPTED
      ? "Using SCRIPTED replies, not a real model. For a real one, add: -- --model provider/model"
      : `Using ${model}.`,
  );
  return {
    url,
    stop,
    /** The link that opens the web UI. */
    link: `${url}/?token=${token}`,
    /** Runs a command on this terminal, and gives its exit code. */
    run: (...args) => start(args, ["ignore", "inherit", "inherit"]).closed,
  };
}
