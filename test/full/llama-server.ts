import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const LLAMA_CPP_VERSION = "9222";
const START_TIMEOUT_MS = 120_000;
const CONVERTER = fileURLToPath(new URL("write-gguf.py", import.meta.url));
const REQUIREMENTS = fileURLToPath(new URL("requirements.txt", import.meta.url));

function run(command: string, args: string[], env = process.env) {
  return promisify(execFile)(command, args, { env, maxBuffer: 64 * 1024 * 1024 });
}

function succeeds(command: string, args: string[]) {
  return run(command, args).then(
    () => true,
    () => false,
  );
}

/** Goes into cache names, so that editing a file rebuilds what was made from it. */
function digest(...files: string[]) {
  const hash = createHash("sha256");
  for (const file of files) hash.update(readFileSync(file));
  return hash.digest("hex").slice(0, 12);
}

/** Environments embed their own path and cannot be renamed into place, so a marker records completion. */
async function installOnce(directory: string, install: () => Promise<void>) {
  const marker = join(directory, ".complete");
  if (existsSync(marker)) return;
  rmSync(directory, { recursive: true, force: true });
  await install();
  writeFileSync(marker, "");
}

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
  const venv = join(cache, `venv-${digest(REQUIREMENTS)}`);
  const python = join(venv, "bin", "python");
  await installOnce(venv, async () => {
    if (!(await succeeds("python3", ["-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))"]))) {
      throw new Error(
        "No python3 of version 3.11 or later with venv support is on PATH. " +
          "Install one (on Debian or Ubuntu: apt install python3 python3-venv).",
      );
    }
    await run("python3", ["-m", "venv", venv]);
    await run(python, ["-m", "pip", "install", "--quiet", "--no-cache-dir", "--requirement", REQUIREMENTS]);
  });
  await run(python, [CONVERTER, model], { ...process.env, HF_HUB_CACHE: join(cache, "huggingface") });
  return model;
}

/** Builds whatever the cache lacks. It takes no lock, so call it once before starting parallel workers. */
export async function prepareModel() {
  const cache = resolve(process.env.DEPT_TEST_CACHE ?? join(homedir(), ".cache", "dept-tests"));
  mkdirSync(cache, { recursive: true });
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
