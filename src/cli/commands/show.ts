import type { Command } from "commander";
import type { RunResult, TaskSummary } from "../../runtime/result.ts";
import { withDept } from "../invocation.ts";
import { exactJson, oneLine, plural, print, printJson, usd } from "../output.ts";
import { answerOf, summaryOf } from "../views/report.ts";

const indent = (line: string): string => `  ${line}`;

function groupBy<T>(items: T[], keyOf: (item: T) => string | null): Map<string | null, T[]> {
  const groups = new Map<string | null, T[]>(items.map((item) => [keyOf(item), []]));
  for (const item of items) groups.get(keyOf(item))?.push(item);
  return groups;
}

function headOf({ task, member, status, waiting_for, reason }: TaskSummary): string {
  const state = `${status}${waiting_for ? `, on ${waiting_for}` : ""}${reason ? `. ${oneLine(reason.message)}` : ""}`;
  return `${member}: ${state}${task === member ? "" : `  [${task}]`}`;
}

function treeOf({ tasks, actions, steps }: RunResult): string[] {
  const children = groupBy(tasks, ({ parent }) => parent);
  const sent = groupBy(actions, ({ task }) => task);
  const linesOf = (summary: TaskSummary): string[] => [
    headOf(summary),
    ...[
      ...(summary.text ? summary.text.split("\n").map((line) => `│ ${line}`) : []),
      ...(sent.get(summary.task) ?? []).map((one) => `${one.tool} ${exactJson(one.arguments)}: ${one.outcome}`),
      ...(children.get(summary.task) ?? []).flatMap(linesOf),
    ].map(indent),
  ];
  const skipped = steps.filter(({ status }) => status === "skipped");
  return [
    ...(children.get(null) ?? []).flatMap(linesOf),
    ...skipped.map(({ step, reason }) => `${step}: skipped. ${oneLine(reason?.message ?? "")}`),
  ];
}

function describe(result: RunResult): string {
  const { name, context_id, started_at, members, output } = result;
  const spending = Object.entries(members).map(
    ([alias, { calls, cost_usd }]) => `${alias}: ${plural(calls, "model call")}, ${usd(cost_usd)}`,
  );
  return [
    `${name}, started ${started_at}, in the context ${context_id}`,
    treeOf(result).join("\n"),
    spending.join("\n"),
    output !== null && `Output:\n${answerOf(result)}`,
    summaryOf(result),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function addShow(program: Command): void {
  program
    .command("show")
    .description("show a run: each task's whole text, its actions and its cost")
    .argument("<run>", "the run's id")
    .option("--events", "add the journal, one event a line")
    .action((id: string, flags: { events?: boolean }, command: Command) =>
      withDept(command, async (dept, { json }) => {
        const run = await dept.get(id);
        const result = await run.snapshot({ full: true });
        const events = [];
        for await (const event of flags.events ? run.events() : []) {
          if (event.id !== undefined) events.push(event);
          if (event.id === result.last_event_id) break;
        }
        if (json) printJson(flags.events ? { ...result, events } : result);
        else print([...events.map((event) => exactJson(event)), describe(result)].join("\n"));
      }),
    );
}
