// `dept serve` in a process of its own, for benchmarks that measure it from outside and over HTTP.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { request } from "undici";

export async function startServer(files, env = {}) {
  const dir = mkdtempSync(join(tmpdir(), "dept-bench-"));
  for (const [file, value] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), JSON.stringify(value));
  }
  const child = fork(new URL("../dist/cli.js", import.meta.url), ["-C", dir, "serve", "--port", "0", "--json"], {
    execArgv: ["--expose-gc", "--import", new URL("probe.mjs", import.meta.url).href],
    env,
    stdio: ["ignore", "pipe", "ignore", "ipc"],
  });
  const { url, admin_token } = JSON.parse((await once(child.stdout, "data"))[0]);

  async function send(method, path, value, token = admin_token) {
    const options = { method, headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(value) };
    const { statusCode, body } = await request(`${url}/api/v1${path}`, { ...options, headersTimeout: 0 });
    if (statusCode >= 300) throw new Error(await body.text());
    return body;
  }

  return {
    dir,
    pid: child.pid,
    send,

    /** Of all its threads, as Linux counts it. */
    readCpuMs() {
      const [user, system] = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
      return (Number(user) + Number(system)) * 10;
    },

    async memory() {
      child.send("measure");
      return (await once(child, "message"))[0];
    },

    /** Runs are started on a grant, so that each call is also reserved against a quota. */
    async starterOf(name, caller = "bench") {
      await (await send("PUT", `/exposure/${name}`)).dump();
      const terms = { external: caller, requests_per_minute: 1e6, max_daily_usd: 1e6 };
      const { token } = await (await send("POST", `/grants/${name}`, terms)).json();
      return async (query = "", more = {}) =>
        (await send("POST", `/runs${query}`, { name, input: "Where is my order?", ...more }, token)).json();
    },

    async stop() {
      child.kill("SIGKILL");
      await once(child, "exit");
      rmSync(dir, { recursive: true });
    },
  };
}
