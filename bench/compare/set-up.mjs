import { execSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";

const PEERS = join(import.meta.dirname, "../peers");
const changedAt = (file) => statSync(join(PEERS, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function npm(command, more) {
  const env = { ...process.env, PATH: dirname(process.execPath) + delimiter + process.env.PATH, ...more };
  execSync(`npm ${command}`, { cwd: PEERS, env, stdio: ["ignore", 2, 2] });
}

function hasSqlite() {
  try {
    const Database = createRequire(join(PEERS, "package.json"))("better-sqlite3");
    new Database(":memory:").close();
    return true;
  } catch {
    return false;
  }
}

/** Installs the peers in their own package. The only install script that runs is that of LangGraph's SQLite driver. */
export function setUpPeers() {
  if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
    npm("ci --ignore-scripts --no-audit --no-fund");
  }
  if (hasSqlite()) return;
  console.error("Compiling LangGraph's SQLite driver, once. It needs Python, make, a C++ compiler and a few minutes.");
  const home = join(dirname(process.execPath), "..");
  const headers = existsSync(join(home, "include/node/node.h")) && { npm_config_nodedir: home };
  npm("rebuild better-sqlite3", { npm_config_build_from_source: "true", JOBS: "max", ...headers });
}
