import type { Command } from "commander";
import type { RunResult, TaskSummary } from "../../runtime/result.ts";
import { withDept } from "../invocation.ts";
import { exactJson, oneLine, plural, print, printJson, usd } from "../output.ts";
import { answerOf, summaryOf } from "../views/report.ts";

const indent = (line: string): string => `  ${line}`;

function treeOf({ tasks, actions }: RunResult): string[] {
  const children = new Map<string | null, TaskSummary[]>(tasks.map(({ parent }) => [parent, []]));
  for (const task of tasks) children.get(task.parent)?.push(task);
  const linesOf = ({ task, member, status, waiting_for, reason, text }: TaskSummary): string[] => [
    `${member}: ${status}${waiting_for ? `, on ${waiting_for}` : ""}${reason ? `. ${oneLine(reason.message)}` : ""}`,
    ...[
      ...(text ? text.split("\n").map((line) => `│ ${line}`) : []),
      ...actions
        .filter((action) => action.task === task)
        .map((action) => `${action.tool} ${exactJson(action.arguments)}: ${action.outcome}`),
      ...(children.get(task) ?? []).flatMap(linesOf),
    ].map(indent),
  ];
  return (children.get(null) ?? []).flatMap(linesOf);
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
