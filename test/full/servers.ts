import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cacheFolder, installOnce, run, succeeds } from "./python.ts";

const START_TIMEOUT_MS = 120_000;

/** Gives the folder with the programs of a package, from the cache or from conda-forge. */
export async function installFromConda(name: string, version: string, build = "cpu*") {
  const prefix = join(cacheFolder(), `${name}-${version}`);
  await installOnce(prefix, async () => {
    if (!(await succeeds("micromamba", ["--version"]))) {
      throw new Error(`Neither ${name} nor micromamba is on PATH. Install ${name} or micromamba.`);
    }
    const where = ["--root-prefix", join(cacheFolder(), "mamba"), "--prefix", prefix];
    const what = ["--override-channels", "--channel", "conda-forge", `${name}=${version}.*=${build}`];
    await run("micromamba", ["create", "--yes", "--quiet", ...where, ...what]);
  });
  return join(prefix, "bin");
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

async function isHealthy(url: string) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(2000) });
    await response.text();
    return response.ok;
  } catch {
    return false;
  }
}

/** Starts a server, and waits until `healthUrl` answers. Gives the function that stops it. */
export async function startProgram(
  program: string,
  args: string[],
  healthUrl: string,
  { env = process.env, signal = "SIGKILL" } = {},
) {
  const child = spawn(program, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-4000);
  });
  await once(child, "spawn");
  const closed = once(child, "close");

  // SIGKILL by default, because the server has nothing to save and a graceful exit can wait on open requests.
  const kill = () => child.kill(signal);
  process.once("exit", kill);
  async function stop() {
    process.off("exit", kill);
    kill();
    await closed;
  }

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isHealthy(healthUrl))) {
    const status = child.exitCode ?? child.signalCode;
    if (status !== null || Date.now() > deadline) {
      await stop();
      const reason = status === null ? `was not ready in ${START_TIMEOUT_MS / 1000} s` : `exited early (${status})`;
      throw new Error(`${program} ${reason}. Its last output:\n${log}`);
    }
    await sleep(100);
  }
  return stop;
}
