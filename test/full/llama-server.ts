import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { cacheFolder, digest, installOnce, preparePython, run, succeeds } from "./python.ts";

const LLAMA_CPP_VERSION = "9222";
const START_TIMEOUT_MS = 120_000;
const CONVERTER = fileURLToPath(new URL("write-gguf.py", import.meta.url));
const REQUIREMENTS = fileURLToPath(new URL("requirements.txt", import.meta.url));

async function prepareServer(cache: string) {
  if (await succeeds("llama-server", ["--version"])) return "llama-server";
  const prefix = join(cache, `llama.cpp-${LLAMA_CPP_VERSION}`);
  await installOnce(prefix, async () => {
    if (!(await succeeds("micromamba", ["--version"]))) {
      throw new Error("No working llama-server or micromamba is on PATH. Install llama.cpp or micromamba.");
    }
    const where = ["--root-prefix", join(cache, "mamba"), "--prefix", prefix];
    const what = ["--override-channels", "--channel", "conda-forge", `llama.cpp=${LLAMA_CPP_VERSION}=cpu*`];
    await run("micromamba", ["create", "--yes", "--quiet", ...where, ...what]);
  });
  return join(prefix, "bin", "llama-server");
}

async function prepareGguf(cache: string) {
  const model = join(cache, `smollm2-135m-instruct-${digest(CONVERTER, REQUIREMENTS)}.gguf`);
  if (existsSync(model)) return model;
  await run(await preparePython(REQUIREMENTS), [CONVERTER, model], {
    ...process.env,
    HF_HUB_CACHE: join(cache, "huggingface"),
  });
  return model;
}

/** Builds whatever the cache lacks. It takes no lock, so call it once before starting parallel workers. */
export async function prepareModel() {
  const cache = cacheFolder();
  return { server: await prepareServer(cache), model: await prepareGguf(cache) };
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

async function isHealthy(origin: string) {
  try {
    const response = await fetch(`${origin}/health`, { signal: AbortSignal.timeout(2000) });
    await response.text();
    return response.ok;
  } catch {
    return false;
  }
}

export async function startLlamaServer() {
  const { server, model } = await prepareModel();
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  // One thread, because several spin while they wait for each other, and crawl beside other tests.
  const args = ["--model", model, "--host", "127.0.0.1", "--port", `${port}`, "--ctx-size", "4096", "--threads", "1"];
  const child = spawn(server, args, { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-4000);
  });
  await once(child, "spawn");
  const closed = once(child, "close");

  // SIGKILL, because the server has nothing to save and a graceful exit can wait on open requests.
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  async function stop() {
    process.off("exit", kill);
    kill();
    await closed;
  }

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isHealthy(origin))) {
    const status = child.exitCode ?? child.signalCode;
    if (status !== null || Date.now() > deadline) {
      await stop();
      const reason = status === null ? `was not ready in ${START_TIMEOUT_MS / 1000} s` : `exited early (${status})`;
      throw new Error(`llama-server ${reason}. Its last output:\n${log}`);
    }
    await sleep(100);
  }
  return { origin, stop };
}
