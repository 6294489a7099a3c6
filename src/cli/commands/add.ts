import type { Command } from "commander";
import {
  type Consent,
  listChanges,
  listNeededConsent,
  previewPlan,
  refuseUnagreed,
} from "../../authoring/importing/consent.ts";
import type { Offer } from "../../authoring/importing/find-agents.ts";
import type { ImportPlan } from "../../authoring/importing/plan.ts";
import { DeptError, refuse } from "../../base/errors.ts";
import { isName } from "../../base/names.ts";
import { plural } from "../../base/text.ts";
import type { Folder } from "../../service/folder.ts";
import { confirm } from "../confirm.ts";
import { EXIT } from "../exit-codes.ts";
import { getGlobals, withFolder } from "../invocation.ts";
import { collect } from "../options.ts";
import { note, oneLine, print, printJson } from "../output.ts";
import { canAsk } from "../terminal.ts";
import { describePlan } from "../views/preview.ts";

interface Flags extends Consent {
  agent?: string[];
  all?: boolean;
  as?: string;
  yes?: boolean;
  dryRun?: boolean;
}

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

function nextSteps({ catalog }: Folder, { steps }: ImportPlan): string[] {
  return steps.flatMap(({ preview: { slug, change, file, wants } }) => {
    if (change === "none") return [];
    const missing = change === "new" ? wants.keys.filter(({ name }) => !catalog.env[name]?.trim()) : [];
    return [
      `${change === "new" ? "Added" : "Updated"} ${slug} in ${file}.`,
      ...missing.map(
        ({ slot }) => `  Give it its key with \`dept secret set ${slug} ${isName(slot) ? slot : "<slot>"}\`.`,
      ),
    ];
  });
}

async function add(folder: Folder, given: string, flags: Flags, json?: boolean): Promise<void> {
  const mayAsk = canAsk({ json });
  const opened = await folder.openSource(given);
  const mustPick = opened.offers.length > 1 && !flags.agent && !flags.all && !flags.dryRun;
  const agents = mustPick ? await pick(opened.offers, mayAsk) : flags.agent;
  const plan = await folder.planAdding(opened, { agents, as: flags.as });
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
    .description("list an agent that someone else wrote, or update it")
    .argument("<source>", "a folder, a file, a git URL (with #ref or #ref:path), or an A2A card's URL")
    .option("--agent <slug>", "take this one of the source's agents; may be repeated", collect)
    .option("--all", "take all of the source's agents that load")
    .option("--as <slug>", "give the agent this name")
    .option("--dry-run", "show what would be added, and change nothing")
    .option("-y, --yes", "do not ask, unless an update widens access or replaces your edits")
    .option("--allow-wider", "agree to an update that widens access")
    .option("--overwrite", "agree to an update that replaces your edits")
    .action((source: string, flags: Flags, command: Command) =>
      withFolder(command, (folder) => add(folder, source, flags, getGlobals(command).json)),
    );
}
