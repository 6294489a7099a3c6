import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { setProxyAside } from "./own-proxy.ts";

/** Builds the command and the page once for each test run, beside `dist`, so that tests never meet a stale build or each other's. */
export default function build({ provide }) {
  setProxyAside();
  const folder = resolve(mkdtempSync(".test-build-"));
  execFileSync(process.execPath, ["node_modules/tsdown/dist/run.mjs", "--no-dts", "-d", folder], { stdio: "pipe" });
  const page = ["build", "web", "--outDir", resolve(folder, "web")];
  // The page is built as users get it, though the tests' own NODE_ENV is "test".
  const env = { ...process.env, NODE_ENV: "production" };
  execFileSync(process.execPath, ["node_modules/vite/bin/vite.js", ...page], { stdio: "pipe", env });
  // From Node 22 on, this saves each of the many processes that the tests start from compiling the same code.
  process.env.NODE_COMPILE_CACHE = `${folder}-compiled`;
  provide("cli", resolve(folder, "cli.js"));
  return () => {
    for (const made of [folder, `${folder}-compiled`]) rmSync(made, { recursive: true, force: true });
  };
}
