import type { Command } from "commander";
import type { Offer } from "../../authoring/importing/candidate.ts";
import type { Choice } from "../../authoring/importing/choose.ts";
import {
  type Consent,
  listChanges,
  listNeededConsent,
  previewPlan,
  refuseUnagreed,
} from "../../authoring/importing/consent.ts";
import type { ApiListing } from "../../authoring/importing/openapi/listing.ts";
import type { ImportPlan } from "../../authoring/importing/plan.ts";
import { DeptError, refuse } from "../../base/errors.ts";
import { MAX_DOCUMENT_BYTES } from "../../base/input-limits.ts";
import { isName } from "../../base/names.ts";
import { readText } from "../../base/read-text.ts";
import { plural } from "../../base/text.ts";
import type { Folder } from "../../service/folder.ts";
import { confirm } from "../confirm.ts";
import { EXIT } from "../exit-codes.ts";
import { getGlobals, withFolder } from "../invocation.ts";
import { askBaseUrl, describeTags, formatOperations, pickOperations } from "../operations.ts";
import { collect } from "../options.ts";
import { indent, note, oneLine, print, printJson, printResult } from "../output.ts";
import { canAsk } from "../terminal.ts";
import { describePlan } from "../views/preview.ts";

interface Flags extends Consent {
  agent?: string[];
  all?: boolean;
  as?: string;
  only?: string[];
  baseUrl?: string;
  auth?: string[];
  issuer?: string;
  scope?: string[];
  yes?: boolean;
  dryRun?: boolean;
}

const APP_HINT =
  "The app's redirect URI is http://127.0.0.1/callback, or the one that you pass as --redirect-uri. If it has no secret, remove client_secret_env.";

const declined = (): DeptError => new DeptError("usage", "Nothing was added.");

async function pick(offers: Offer[], mayAsk: boolean): Promise<string[]> {
  if (!mayAsk) {
    const cause = `The source has ${plural(offers.length, "agent")}: ${offers.map(({ slug }) => slug).join(", ")}.`;
    refuse(cause, "Choose with --agent <slug>, or take them with --all.");
  }
  const { multiselect } = await import("@clack/prompts");
  const options = offers.map((one) => ({ value: one.path, label: one.slug, hint: oneLine(one.description ?? "", 60) }));
  const message = "Which agents? Space picks one, and a picks all.";
  const picked = await multiselect({ message, options, maxItems: 15, output: process.stderr });
  if (typeof picked === "symbol") throw declined();
  return picked;
}

/** --yes takes what was chosen the last time, or else all. */
async function chooseOfApi(api: ApiListing, choice: Choice, { all, yes }: Flags, mayAsk: boolean): Promise<Choice> {
  const mustPick = !choice.only && !all && !yes;
  if (mustPick && !mayAsk && !api.earlier) {
    const cause = `The description has ${plural(api.operations.length, "operation")}, under the tags ${describeTags(api)}.`;
    refuse(cause, "Choose with --only <ids or tags>, or take them all with --yes. --dry-run lists them.");
  }
  const only = mustPick && mayAsk ? await pickOperations(api) : (choice.only ?? (all ? ["*"] : undefined));
  const lacksBase = api.needs_base_url && !choice.base_url && !api.earlier?.base_url && mayAsk;
  const base_url = lacksBase && typeof only !== "symbol" ? await askBaseUrl() : choice.base_url;
  if (typeof only === "symbol" || typeof base_url === "symbol") throw declined();
  return { ...choice, only, base_url };
}

/** --yes answers only the plain question. */
async function agree({ steps }: ImportPlan, flags: Flags, mayAsk: boolean): Promise<Consent> {
  if (!mayAsk) {
    refuseUnagreed(steps, flags);
    if (flags.yes) return flags;
    refuse("Nothing was added, since there is no terminal to ask in.", "Agree with --yes.");
  }
  const { allowWider, overwrite } = listNeededConsent(steps);
  const questions = [
    ...(allowWider.length > 0 && !flags.allowWider ? [`Give ${allowWider.join(", ")} more access?`] : []),
    ...(overwrite.length > 0 && !flags.overwrite ? [`Give up your edits to ${overwrite.join(", ")}?`] : []),
    ...(flags.yes ? [] : [`Add ${plural(listChanges(steps).length, "agent")}?`]),
  ];
  for (const question of questions) if (!(await confirm(question))) throw declined();
  return { allowWider: true, overwrite: true };
}

/** A variable that several agents share is told of once, after the last of them. */
function nextSteps({ catalog }: Folder, { steps }: ImportPlan): string[] {
  const changes = listChanges(steps).map(({ preview }) => preview);
  return changes.flatMap(({ slug, change, file, wants }) => {
    const earlier = catalog.agents.get(slug)?.value.credential_slots?.map(({ ref }) => ref) ?? [];
    const isNew = ({ slot }: { slot: string }): boolean => !earlier.includes(slot);
    const formatWords = (slot: string): string => `${slug} ${isName(slot) ? slot : "<slot>"}`;
    const keys = wants.keys.filter(isNew).flatMap(({ slot, name }) => {
      const users = changes.filter((one) => one.wants.keys.some((key) => key.name === name));
      if (catalog.env[name]?.trim() || users.at(-1)?.slug !== slug) return [];
      if (wants.oauth.some((one) => one.slot === slot))
        return `Put ${name} in .env, from an OAuth app that you register with the service.`;
      if (users.length > 1) return `Give ${users.length} of them their key as ${name} in .env.`;
      return `Give it its key with \`dept secret set ${formatWords(slot)}\`${name.includes("/") ? "" : `, or as ${name} in .env`}.`;
    });
    const signIns = wants.oauth.filter((one) => one.needs_person && isNew(one));
    const hints = [
      ...keys,
      ...signIns.map(({ slot }) => `Sign in with \`dept connect ${formatWords(slot)}\`.`),
      ...(signIns.length > 0 && keys.length > 0 ? [APP_HINT] : []),
    ];
    return [`${change === "new" ? "Added" : "Updated"} ${slug} in ${file}.`, ...hints.map(indent)];
  });
}

async function add(folder: Folder, given: string, flags: Flags, json?: boolean): Promise<void> {
  const piped = given === "-" ? await readText(process.stdin, "Standard input", MAX_DOCUMENT_BYTES) : undefined;
  const opened = await folder.openSource(given, piped);
  const { as, only, baseUrl: base_url, auth, issuer, scope: scopes } = flags;
  const api = await folder.listOperations(opened, as);
  if (api && flags.dryRun && !only && !flags.all && !flags.yes) {
    return printResult(
      json,
      { written: false, source: opened.source, agents: [], skipped: [], api },
      formatOperations(api),
    );
  }
  const mayAsk = given !== "-" && canAsk({ json });
  const mustPick = opened.offers.length > 1 && !flags.agent && !flags.all && !flags.dryRun;
  const agents = mustPick ? await pick(opened.offers, mayAsk) : flags.agent;
  const choice = { agents, as, only, base_url, auth, issuer, scopes };
  const plan = await folder.planAdding(opened, api ? await chooseOfApi(api, choice, flags, mayAsk) : choice);
  const document = previewPlan(plan);
  if (!json) print(describePlan(plan));
  const isWriting = !flags.dryRun && listChanges(plan.steps).length > 0;
  try {
    if (isWriting) await folder.add(plan, await agree(plan, flags, mayAsk));
  } catch (error) {
    if (!json || !(error instanceof DeptError)) throw error;
    // The refusal comes with what there is to agree to.
    note(`error: ${error.message}`);
    process.exitCode = EXIT.usage;
    const { code, message } = error;
    return printJson({ written: false, ...document, error: { code, message, problems: [] } });
  }
  if (json) printJson({ written: isWriting, ...document });
  else if (isWriting) print(`\n${nextSteps(folder, plan).join("\n")}`);
}

export function addAdd(program: Command): void {
  program
    .command("add")
    .description("add an agent that someone else wrote, an API or an MCP server, or update it")
    .argument(
      "<source>",
      "a folder, a file, a git URL (with #ref or #ref:path), the URL of an OpenAPI description or an A2A card, or - for stdin",
    )
    .option("--agent <slug>", "take this one of the source's agents; may be repeated", collect)
    .option("--all", "take all of the source's agents that load, or all of an API's operations")
    .option("--as <slug>", "give the agent this name")
    .option("--only <ids or tags>", "take these of an API's operations, with commas between; may be repeated", collect)
    .option("--base-url <url>", "where the API is, in place of what its description says")
    .option(
      "--auth <scheme>",
      "sign in by one of the API's schemes, or bearer, basic, header:<name>, query:<name> or none",
      collect,
    )
    .option("--issuer <url>", "sign in to the API by OAuth, at this issuer")
    .option("--scope <scope>", "ask for this OAuth scope; may be repeated", collect)
    .option("--dry-run", "show what would be added, and change nothing")
    .option("-y, --yes", "do not ask, unless an update widens access or replaces your edits")
    .option("--allow-wider", "agree to an update that widens access")
    .option("--overwrite", "agree to an update that replaces your edits")
    .action((source: string, flags: Flags, command: Command) =>
      withFolder(command, (folder) => add(folder, source, flags, getGlobals(command).json)),
    );
}
