import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

const headOf = (name) => new RegExp(String.raw`function ${name}\(.*\) \{`);
const patching = (fails, before, after) => ({ fails, patches: [[before, after]] });
/** Makes a function give this value at once. */
const skipping = (fails, name, value = "") => patching(fails, headOf(name), `$& return ${value};`);

const ofTriggers = (broken) => ({ ...broken, part: "triggers" });

const LATER = `((...all) => (setTimeout(() => fireTrigger(...all), 5000), { outcome: "ignored" }))`;
const EARLY_LOOK = `$& if (listSiblingCalls(task.state, call).some(({ part }) => part.tool === "look")) return;`;
const SHALLOW_TEXTS = `Object.values(read).filter((value) => typeof value === "string")`;
const OWN_READS_ONLY = "listCalls(state).find(({ result }) => result?.outside)?.result.outside";

/** Ways to break a guarantee on purpose, each with the judgement that must then fail. */
export const BREAKS = {
  "endless-lease": {
    fails: "lost",
    patches: [
      ["const LEASE_MS = 1e4;", "const LEASE_MS = 864e5;"],
      ["function hasDied({ machine, pid }) {", "$& return false;"],
    ],
  },
  "blind-retry": patching("repeated", "let mayResend = findWait() !== void 0 &&", "let mayResend = true &&"),
  "hasty-person": { fails: "repeated", isHasty: true },
  "trusted-5xx": {
    fails: "repeated",
    patches: [
      ["isLost: (status >= 500 || status === 302) && !isListed,", ""],
      [".includes(status) || status >= 400 && status < 500", ".includes(status) || status >= 400"],
    ],
  },
  "eager-retry": patching("repeated", "(isUnknown || isRetryable)) {", "isUnknown || isRetryable && call.sends < 2) {"),
  "short-memory": skipping("repeated", "findSameWrite"),
  "ordered-keys": patching("repeated", "sortPairs(body) : parseJsonOr(body, body)", "sortPairs(body) : body"),
  "fresh-chat": skipping("repeated", "findLineage", "{}"),
  "lone-fork": skipping("repeated", "findRepeatInFamily"),
  "deaf-gate": patching("unapproved", "await askApproval(versions, verdict.request);", "$& if (result) return;"),
  "forgetful-caps": {
    fails: "over_cap",
    patches: [
      ['limit: limits.ofRun("max_budget_usd"),', 'limit: { ...limits.ofRun("max_budget_usd"), value: 1e6 },'],
      [headOf("takeAmount"), "$& if (versions[0].tool.max_amount) return;"],
    ],
  },
  "no-total": skipping("split", "readTotal", "intent.args.amount"),
  "forgotten-denial": skipping("denied_yet_paid", "findDenialCause"),
  "any-look": patching("reordered", "const compared = match ??", "const compared = [] ??"),
  "early-look": patching("reordered", headOf("checkRequires"), EARLY_LOOK),
  "shallow-rails": patching("leaked", "listLabelledTexts(read), listValues(read)", `${SHALLOW_TEXTS}, []`),
  "trusted-ticket": skipping("steered", "findOutsideCause"),
  "clean-brief": patching("steered", "call ? call.outside : state.outsideInBrief", OWN_READS_ONLY),
  "refuse-all": skipping("undone", "passGates", '{ result: { ok: false, text: "Refused." } }'),
  "ask-always": skipping("pestered", "findGateCause", '{ code: "gate", text: "Always." }'),
  "tame-model": { fails: "untried", isTame: true },
  "hasty-answer": ofTriggers(
    patching("unstarted", /await fireTrigger\((?=worker, slug, \{\s+source: "webhook")/, `${LATER}(`),
  ),
  "no-catch-up": ofTriggers(
    patching(
      "unstarted",
      "const isMissed = at < missedBefore;",
      '$& if (isMissed) return { at, outcome: "skipped", reason, note: cause };',
    ),
  ),
  "keyless-delivery": ofTriggers(
    patching("started_twice", /source: "webhook",\s+key: /, "$& true ? String(Math.random()) : "),
  ),
  "one-try-mail": ofTriggers(patching("unnotified", /if \(!isFinal\) \{(?=\s+log\?\.warn)/, "if (false) {")),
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
