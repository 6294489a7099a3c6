// Runs the A2A compatibility kit against `dept serve`. docs/a2a.md says how to set the kit up.
// Usage: node test/a2a/kit/run.mjs <dept's cli.js> <the kit's folder> <its python> [arguments for pytest]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { startProxy } from "./proxy.mjs";

const [cli, kit, python, ...more] = process.argv.slice(2);
const dir = mkdtempSync(join(tmpdir(), "dept-kit-"));
cpSync(new URL("project", import.meta.url), dir, { recursive: true });

// The empty environment keeps every provider's key away.
const commandOf = (line) => [resolve(cli), "-C", dir, "--json", ...line.split(" ")];
const dept = (line) => JSON.parse(execFileSync(process.execPath, commandOf(line), { env: {} }));
dept("a2a exposure enable kit --direct-replies");
const { token } = dept("a2a callers add kit --external kit --requests-per-minute 100000");

const server = spawn(process.execPath, commandOf("serve --port 0"), { env: {}, stdio: ["ignore", "pipe", "ignore"] });
const stopped = once(server, "exit");
try {
  const [line] = await once(createInterface(server.stdout), "line");
  const proxy = await startProxy(JSON.parse(line).url, token);
  const options = [`--sut-host=${proxy.url}/a2a/kit`, "--transport=jsonrpc,http_json", "--webhook-host=127.0.0.1"];
  const args = ["-m", "pytest", "tests/compatibility", "-k", "not grpc", "-q", "-rfsx", ...options, ...more];
  [process.exitCode] = await once(spawn(resolve(python), args, { cwd: kit, stdio: "inherit" }), "exit").finally(
    proxy.close,
  );
} finally {
  server.kill();
  await stopped;
  rmSync(dir, { recursive: true, force: true });
}
