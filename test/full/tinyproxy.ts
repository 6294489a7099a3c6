import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { makeFolder } from "../rig/project.ts";
import { until } from "../rig/server.ts";
import { freePort } from "./servers.ts";

export const PASSWORD = "dummy-proxy-pass";

/** Tinyproxy on loopback, with a login. `settings` are more lines for its file. */
export async function startTinyproxy(settings = []) {
  const [dir, port] = [makeFolder(), await freePort()];
  const log = join(dir, "log");
  const usual = [`Port ${port}`, "Listen 127.0.0.1", 'LogFile "log"', "LogLevel Info", `BasicAuth ann ${PASSWORD}`];
  writeFileSync(join(dir, "settings"), `${[...usual, "Timeout 60", ...settings].join("\n")}\n`);
  const child = spawn("tinyproxy", ["-d", "-c", "settings"], { cwd: dir, stdio: "ignore" });
  await once(child, "spawn");
  onTestFinished(() => void child.kill("SIGKILL"));
  const read = () => (existsSync(log) ? readFileSync(log, "utf8") : "");
  await until(() => read().includes("Accepting connections"));
  const host = `127.0.0.1:${port}`;
  const url = `http://ann:${PASSWORD}@${host}`;
  return {
    host,
    env: { HTTP_PROXY: url, HTTPS_PROXY: url },
    /** The method of each request that it got for this host. */
    methodsFor: (target) =>
      [...read().matchAll(/Request \(file descriptor \d+\): (\w+) (?:http:\/\/)?([^/ ]+)/g)].flatMap(
        ([, method, to]) => (to === target ? [method] : []),
      ),
  };
}
