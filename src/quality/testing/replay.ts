import type { Recording } from "../../definitions/schemas/test.ts";
import { withoutToday } from "../../members/request/today.ts";
import { type Message, type Model, ModelError, type ModelRequest } from "../../models/model.ts";
import { play } from "../../models/scripted.ts";
import type { Miss } from "./expectations.ts";

/** Where a replay has left its recording. */
export interface Divergence extends Miss {
  task: string;
  turn: number;
}

/** The id of a file that a member makes rests on more than the test. */
const steady = (text: string): string => text.replace(/\bfile_[0-9a-f]{20}\b/g, "file_*");

/** A request's prompt and tools, as text that a person can compare. The date is left out, so a recording holds on any day. */
export function instructionsOf({ system, tools }: ModelRequest): string {
  const offers = tools.map(
    ({ name, description, schema }) => `[tool ${name}] ${description}\n${JSON.stringify(schema)}`,
  );
  return [withoutToday(system), ...offers].join("\n\n");
}

function linesOf(message: Message): string[] {
  if (message.role === "user") return [message.text];
  return message.role === "tool" ? message.results.map(({ tool, text }) => `[result of ${tool}] ${text}`) : [];
}

/** What a request holds that its model has not yet replied to. */
export function newsIn({ messages }: ModelRequest): string {
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return steady(fresh.flatMap(linesOf).join("\n\n"));
}

/**
 * Replies go by task and turn, so the order in which tasks finish does not matter. A request that differs from the
 * recording gets no reply, and no other model stands behind this one.
 */
export function replaying({ instructions, tasks }: Recording, onDivergence: (divergence: Divergence) => void): Model {
  return {
    scripted: true,
    stream(request, onDelta) {
      const { task, turn, member } = request;
      const recorded = Object.hasOwn(tasks, task) ? tasks[task] : undefined;
      const exchange = recorded?.turns[turn];
      const pairs = [
        ["prompt", recorded ? instructions[recorded.instructions] : instructionsOf(request), instructionsOf(request)],
        ["messages", exchange?.sent ?? "", newsIn(request)],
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
export function firstOf(divergences: Divergence[], { tasks }: Recording): Divergence | undefined {
  const order = Object.keys(tasks);
  const placeOf = ({ task }: Divergence): number => (order.includes(task) ? order.indexOf(task) : order.length);
  // A task that goes wrong changes what its callers are told, so theirs come after its own.
  const causes = divergences.filter(({ task }) => !divergences.some((other) => other.task.startsWith(`${task}/`)));
  return causes.toSorted((a, b) => placeOf(a) - placeOf(b) || a.task.localeCompare(b.task))[0];
}
