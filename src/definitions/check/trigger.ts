import { getMessage } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import type { Catalog } from "../catalog.ts";
import { TIMESTAMP } from "../expressions/cel.ts";
import { listExpressions, parseExpression } from "../expressions/steps.ts";
import { type Report, within } from "../parse/source.ts";
import { parseSchedule } from "../schedule.ts";
import type { Mapping } from "../schemas/orchestration.ts";
import { listKinds, type TriggerDefinition, type TriggerKind } from "../schemas/trigger.ts";
import { checkMapping, TEXT } from "./expression.ts";
import { checkChat } from "./slack.ts";

const TIME = { type: TIMESTAMP };
const MESSAGE = { properties: { text: TEXT, user: TEXT, channel: TEXT, thread: TEXT, direct: { type: "boolean" } } };

/** What each kind's expressions can read, as JSON Schemas. */
const VARIABLES: Record<TriggerKind, Record<string, unknown>> = {
  schedule: { trigger: { properties: { at: TIME, previous: TIME } } },
  webhook: { trigger: { properties: { at: TIME } }, body: {}, headers: {} },
  chat: { trigger: { properties: { at: TIME } }, message: MESSAGE },
};

const ONLY_FOR = { timezone: "schedule", catch_up: "schedule", overlap: "schedule", key: "webhook" } as const;

async function checkSchedule({ schedule = "", prompt, input }: TriggerDefinition, report: Report): Promise<void> {
  if (prompt === undefined && input === undefined) {
    report.error([], "A schedule brings no request of its own.", "Add `prompt` or `input`.");
  }
  if (/[“”‘’]/.test(schedule)) {
    return report.error(["schedule"], "The schedule is in curly quotes.", "Use straight ones.");
  }
  if (/^\* \d+( \S+){3}$/.test(schedule)) {
    report.warning(
      ["schedule"],
      "This fires in every minute of its hour.",
      "For once, write 0 in place of the first *. For every minute, write 0-59.",
    );
  }
  try {
    if ((await parseSchedule(schedule, "UTC")).findNext(Date.now()) !== undefined) return;
    report.error(["schedule"], "This schedule never comes.", "Check its day and its month.");
  } catch (error) {
    const remedy = 'Write minute, hour, day, month and weekday. "0 8 * * MON" is 08:00 on Mondays.';
    report.error(["schedule"], `The schedule is not valid: ${getMessage(error)}.`, remedy);
  }
}

async function readsHeaders(mapping: Mapping | undefined): Promise<boolean> {
  const parsing = listExpressions(mapping).map(({ source }) => parseExpression(source).catch(() => undefined));
  return (await Promise.all(parsing)).some((parsed) => parsed?.reads.some(([name]) => name === "headers"));
}

async function checkExpressions(trigger: TriggerDefinition, kind: TriggerKind, report: Report): Promise<void> {
  const view = { variables: VARIABLES[kind], steps: () => undefined };
  await checkMapping(trigger.when, view, within(report, "when"), "bool");
  for (const key of ["input", "context", "vars", "key"] as const) {
    await checkMapping(trigger[key], view, within(report, key));
    // A token vouches for the whole request, and a signature only for the body.
    if (trigger.webhook && trigger.webhook.verify !== "token" && (await readsHeaders(trigger[key]))) {
      report.error([key], "Headers are not signed, so only `when` may read them.", "Take the value from `body`.");
    }
  }
}

export async function checkTrigger(trigger: TriggerDefinition, catalog: Catalog, report: Report): Promise<void> {
  if (!catalog.files.has(trigger.run)) {
    report.error(
      ["run"],
      `There is no agent or department "${trigger.run}".`,
      suggest(trigger.run, [...catalog.files.keys()]),
    );
  }
  const [kind, second] = listKinds(trigger);
  if (!kind) return report.error([], "Nothing sets this trigger off.", "Add `schedule`, `webhook` or `chat`.");
  if (second) return report.error([second], `It has both ${kind} and ${second}.`, "Give each a file of its own.");
  for (const [key, owner] of Object.entries(ONLY_FOR)) {
    if (key in trigger && owner !== kind) report.error([key], `"${key}" is only for a ${owner}.`, "Remove it.");
  }
  if (kind === "schedule") await checkSchedule(trigger, report);
  if (trigger.chat) checkChat(trigger.chat, catalog, report);
  if (kind === "chat" && trigger.vars?.user !== undefined) {
    report.error(["vars", "user"], "A chat trigger sets this var to the message's author.", "Remove it.");
  }
  await checkExpressions(trigger, kind, report);
}
