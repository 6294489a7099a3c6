import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** Ways to break a guarantee on purpose, each with the judgement that must then fail. */
export const BREAKS = {
  "endless-lease": {
    fails: "lost",
    patches: [
      ["const LEASE_MS = 15e3;", "const LEASE_MS = 864e5;"],
      ["function hasDied({ machine, pid }) {", "$& return false;"],
    ],
  },
  "blind-retry": { fails: "repeated", patches: [['call.effect !== "write" && call.sends <', "call.sends <"]] },
  "hasty-person": { fails: "repeated", isHasty: true },
  "deaf-gate": {
    fails: "unapproved",
    patches: [["expires_secs, writesOutside(tool));", "$& if (verdict) return;"]],
  },
  "forgetful-caps": {
    fails: "over_cap",
    patches: [
      ['budget(limits.ofRun("max_budget_usd"), usd)', 'budget(limits.ofRun("max_budget_usd"), 0)'],
      ["async function checkAmount({ task, call, tool, args }, dryRun) {", "$& return;"],
    ],
  },
};

/** Gives the command of a patched copy of the build, in `folder`. The build itself is not touched. */
export function patchedCopy(cli, patches, folder) {
  const build = join(folder, "dist");
  cpSync(dirname(cli), build, { recursive: true });
  cpSync(join(ROOT, "package.json"), join(folder, "package.json"));
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const files = readdirSync(build).flatMap((file) => (file.endsWith(".js") ? join(build, file) : []));
  for (const [before, after] of patches) {
    const found = files.flatMap((file) => readFileSync(file, "utf8").split(before).slice(1).fill(file));
    // A patch that fits several places may have lost the one that it was written for.
    if (found.length !== 1) {
      throw new Error(`The build has this ${found.length} times: ${before}\nMend the patch in faults/breaks.mjs.`);
    }
    writeFileSync(found[0], readFileSync(found[0], "utf8").replace(before, after));
  }
  return join(build, "cli.js");
}
