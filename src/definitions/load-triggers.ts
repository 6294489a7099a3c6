import { isName, NAME_RULE } from "../base/names.ts";
import type { Catalog } from "./catalog.ts";
import { checkChatOrder } from "./check/slack.ts";
import { checkTrigger } from "./check/trigger.ts";
import { discover } from "./parse/discover.ts";
import { readSource } from "./parse/read-source.ts";
import { fileError, reportTo, type Source } from "./parse/source.ts";
import { validate } from "./parse/validate.ts";
import { type TriggerDefinition, triggerSchema } from "./schemas/trigger.ts";

/** With `text`, that stands in for what is on disk. */
type TriggerFile = { slug: string; file: string; text?: string };

async function add(catalog: Catalog, slug: string, file: string, source?: Source): Promise<void> {
  const { problems, triggers, triggerFiles } = catalog;
  const taken = triggerFiles.get(slug);
  if (taken) {
    problems.push(fileError(taken, `The slug "${slug}" is also used by ${file}.`, "Keep one of them."));
    triggers.delete(slug);
    return;
  }
  triggerFiles.set(slug, file);
  const known = problems.length;
  if (!isName(slug)) problems.push(fileError(file, `"${slug}" is not a valid slug.`, `Rename it. ${NAME_RULE}`));
  const trigger = source && validate(triggerSchema, source, problems);
  if (!trigger) return;
  await checkTrigger(trigger.value, catalog, reportTo(problems, trigger));
  if (problems.slice(known).every(({ severity }) => severity !== "error")) triggers.set(slug, trigger);
}

/** Call once the catalog has its teams. */
export async function loadTriggers(
  catalog: Catalog,
  given: Record<string, TriggerDefinition> = {},
  drafts: TriggerFile[] = [],
): Promise<void> {
  const { dir, problems } = catalog;
  const onDisk: TriggerFile[] = dir === undefined ? [] : discover(dir, "trigger", problems);
  const kept = onDisk.filter(({ file }) => !drafts.some((draft) => draft.file === file));
  for (const { slug, file, text } of [...kept, ...drafts].sort((one, other) => (one.file < other.file ? -1 : 1))) {
    await add(catalog, slug, file, await readSource(dir as string, file, problems, text));
  }
  for (const [slug, value] of Object.entries(given)) {
    const file = `triggers.${slug}`;
    await add(catalog, slug, file, { file, value, lineOf: () => 1 });
  }
  checkChatOrder(catalog);
}
