import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { resolve } from "node:path";

/** Builds the command once for each test run, beside `dist`, so that tests never meet a stale build or each other's. */
export default function build({ provide }) {
  const folder = resolve(mkdtempSync(".test-build-"));
  execFileSync(process.execPath, ["node_modules/tsdown/dist/run.mjs", "--no-dts", "-d", folder], { stdio: "pipe" });
  provide("cli", resolve(folder, "cli.js"));
  return () => rmSync(folder, { recursive: true, force: true });
}
