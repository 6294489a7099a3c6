import type { Command } from "commander";
import { groupBy } from "../../base/lists.ts";
import type { RefusedCall } from "../../engine/refused.ts";
import type { Action, TaskSummary } from "../../engine/result.ts";
import type { CallSummary } from "../../engine/stubbed.ts";
import { describeReach } from "../../quality/diagnosis/finding.ts";
import type { OperatorClient } from "../../service/service.ts";
import { withService } from "../invocation.ts";
import { exactJson, indent, oneLine, print, printJson } from "../output.ts";
import { describeDecision } from "../views/describe.ts";
import { describeFindings, describeSpending } from "../views/diagnosis.ts";
import { formatAnswer, formatSummary } from "../views/report.ts";

type Shown = Omit<Awaited<ReturnType<OperatorClient["runs"]["inspect"]>>, "events">;

const markReused = ({ reused }: { reused?: boolean }): string => (reused ? " (reused)" : "");
const formatCall = (call: Pick<CallSummary, "tool" | "arguments">, outcome: string): string =>
  `${oneLine(call.tool)} ${exactJson(call.arguments)}: ${outcome}`;

function formatTask({ task, member, status, waiting_for, reason, reused }: TaskSummary): string {
  const state = `${status}${waiting_for ? `, on ${waiting_for}` : ""}${reason ? `. ${oneLine(reason.message)}` : ""}`;
  return `${member}: ${state}${markReused({ reused })}${task === member ? "" : `  [${task}]`}`;
}

/** In the order in which they were asked for. */
function formatCalls(actions: Action[] = [], refused: RefusedCall[] = []): string[] {
  const byPlace = groupBy(refused, ({ after_actions }) => after_actions);
  const formatRefused = (place: number): string[] =>
    (byPlace.get(place) ?? []).map((one) => formatCall(one, `refused, not sent: ${oneLine(one.cause)}`));
  return [
    ...formatRefused(0),
    ...actions.flatMap((one, index) => [formatCall(one, one.outcome + markReused(one)), ...formatRefused(index + 1)]),
  ];
}

function drawTree({ tasks, actions, refused, steps, stubbed = [] }: Shown): string[] {
  const children = groupBy(tasks, ({ parent }) => parent);
  const sent = groupBy(actions, ({ task }) => task);
  const unsent = groupBy(stubbed, ({ task }) => task);
  const turnedDown = groupBy(refused, ({ task }) => task);
  const drawTask = (summary: TaskSummary): string[] => [
    formatTask(summary),
    ...[
      ...(summary.text ? summary.text.split("\n").map((line) => `│ ${line}`) : []),
      ...formatCalls(sent.get(summary.task), turnedDown.get(summary.task)),
      ...(unsent.get(summary.task) ?? []).map((one) => formatCall(one, "stubbed, not sent")),
      ...(children.get(summary.task) ?? []).flatMap(drawTask),
    ].map(indent),
  ];
  const skipped = steps.filter(({ status }) => status === "skipped");
  return [
    ...(children.get(null) ?? []).flatMap(drawTask),
    ...skipped.map(({ step, reason }) => `${step}: skipped. ${oneLine(reason?.message ?? "")}`),
  ];
}

const TRIAL_OWNERS: Record<string, string | undefined> = { test: "a test", doctor: "a check by `dept doctor`" };

function describeOrigin({ name, context_id, started_at, forked_from: fork, trial }: Shown): string[] {
  const owner = TRIAL_OWNERS[trial?.of ?? ""] ?? `the evaluation ${trial?.of}`;
  return [
    `${name}, started ${started_at}, in the context ${context_id}`,
    ...(fork ? [`Forked from ${fork.run_id} at ${fork.task}. What is reused was done, and paid for, there.`] : []),
    ...(trial ? [`This run ${fork ? "keeps the terms" : "is part"} of ${owner}. ${describeReach(trial)}`] : []),
  ];
}

async function describe(shown: Shown): Promise<string> {
  return [
    describeOrigin(shown).join("\n"),
    drawTree(shown).join("\n"),
    shown.decisions && ["Decisions:", ...shown.decisions.flatMap(describeDecision).map(indent)].join("\n"),
    await describeSpending(shown.diagnosis),
    shown.output !== null && `Output:\n${formatAnswer(shown)}`,
    describeFindings(shown.diagnosis.findings),
    formatSummary(shown),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function addShow(program: Command): void {
  program
    .command("show")
    .description("show a run: each task's whole text, its actions, its cost, and what went wrong")
    .argument("<run>", "the run's id")
    .option("--events", "add the journal, one event a line")
    .action((id: string, flags: { events?: boolean }, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const { events, ...shown } = await operator.runs.inspect(await operator.runs.expandId(id));
        if (json) return printJson(flags.events ? { ...shown, events } : shown);
        for (const event of flags.events ? events : []) print(exactJson(event));
        print(await describe(shown));
      }),
    );
}
