import type { Recording } from "../../definitions/schemas/test.ts";
import type { CallState, RunState, TaskState } from "../../journal/state.ts";
import { withoutToday } from "../../members/request/today.ts";
import { type Message, type Model, ModelError, type ModelRequest } from "../../models/model.ts";
import { play } from "../../models/scripted.ts";
import type { Miss } from "./expectations.ts";

/** Where a replay has left its recording. */
export interface Divergence extends Miss {
  task: string;
  turn: number;
}

/** The id of a file that a member makes differs from one run to the next. */
const hideFileIds = (text: string): string => text.replace(/\bfile_[0-9a-f]{20}\b/g, "file_*");

/** A request's prompt and tools, as text that a person can compare. The date is left out, so a recording holds on any day. */
export function formatInstructions({ system, tools }: ModelRequest): string {
  const offers = tools.map((tool) => `[tool ${tool.name}] ${tool.description}\n${JSON.stringify(tool.schema)}`);
  return [withoutToday(system), ...offers].join("\n\n");
}

function listLines(message: Message): string[] {
  if (message.role === "user") return [message.text];
  return message.role === "tool" ? message.results.map(({ tool, text }) => `[result of ${tool}] ${text}`) : [];
}

/** What a request holds that its model has not yet replied to. */
export function formatNewMessages({ messages }: ModelRequest): string {
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return hideFileIds(fresh.flatMap(listLines).join("\n\n"));
}

/**
 * Replies go by task and turn, so the order in which tasks finish does not matter. A request that differs from the
 * recording gets no reply, and no other model stands behind this one.
 */
export function createReplayModel(
  { instructions, tasks }: Recording,
  onDivergence: (divergence: Divergence) => void,
): Model {
  return {
    scripted: true,
    stream(request, onDelta) {
      const { task, turn, member } = request;
      const recorded = Object.hasOwn(tasks, task) ? tasks[task] : undefined;
      const exchange = recorded?.turns[turn];
      const pairs = [
        [
          "prompt",
          recorded ? instructions[recorded.instructions] : formatInstructions(request),
          formatInstructions(request),
        ],
        ["messages", exchange?.sent ?? "", formatNewMessages(request)],
      ];
      const [part, expected, actual] = pairs.find(([, before, now]) => before !== now) ?? [];
      if (exchange && part === undefined) return play(exchange.reply, request, onDelta);
      const what = exchange || part === "prompt" ? `its ${part}` : "it was not recorded";
      onDivergence({ check: `request ${turn + 1} of ${member} (${what})`, expected, actual, task, turn });
      throw new ModelError("permanent", "the request differs from the recording", false);
    },
  };
}

/** The first in the recording's own order, which does not depend on how this replay's tasks raced. */
export function findFirstDivergence(divergences: Divergence[], { tasks }: Recording): Divergence | undefined {
  const order = Object.keys(tasks);
  const getRank = ({ task }: Divergence): number => (order.includes(task) ? order.indexOf(task) : order.length);
  // A task that goes wrong changes what its callers are told, so theirs come after its own.
  const causes = divergences.filter(({ task }) => !divergences.some((other) => other.task.startsWith(`${task}/`)));
  return causes.toSorted((a, b) => getRank(a) - getRank(b) || a.task.localeCompare(b.task))[0];
}

const NOTICES: Record<string, string> = {
  note: "a person's note",
  reopened: "word that some results had changed",
  last_call: "a limit's call for its last word",
};

function describeCall({ part, result }: CallState): string {
  const how = !result ? "has no result" : result.refused ? "was refused" : result.ok ? "succeeded" : "failed";
  return `a call of ${part.tool} that ${how}`;
}

function describeHistory({ history }: TaskState): string[] {
  return history.flatMap((entry) =>
    entry.role === "user" ? (NOTICES[entry.kind] ?? []) : entry.calls.map(describeCall),
  );
}

/**
 * The first thing that went differently in a replay, which may end as its run did and yet get there another way.
 * Of a remote or coding agent, only the answer is replayed.
 */
export function findDeparture(real: RunState, replayed: RunState): string | undefined {
  // A callee comes before its caller, whose call fails with it.
  for (const task of [...real.tasks.values()].sort((a, b) => b.depth - a.depth)) {
    const twin = replayed.tasks.get(task.origin.task);
    if (!twin || task.remote || task.coding) continue;
    const was = describeHistory(task);
    const now = describeHistory(twin);
    const at = (was.length > now.length ? was : now).findIndex((_step, index) => was[index] !== now[index]);
    if (at < 0) continue;
    return `${task.origin.member} had ${was[at] ?? "nothing more"}, where the replay has ${now[at] ?? "nothing more"}`;
  }
  return undefined;
}
