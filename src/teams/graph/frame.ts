import { getMessage } from "../../base/errors.ts";
import { listExpressions, parseExpression } from "../../definitions/expressions/steps.ts";
import type { Mapping, Step } from "../../definitions/schemas/orchestration.ts";
import type { Attachment, Commit } from "../../journal/events.ts";
import { getRunTime, type TaskState } from "../../journal/state.ts";
import { Halt } from "../../policy/halt.ts";
import type { TaskScope } from "../../policy/scope.ts";
import type { Order, TeamRun } from "../run-task.ts";
import type { Recap } from "./recap.ts";
import type { Settled } from "./settled.ts";

/** Where one list of steps runs: a whole graph, or one item or round of a group. */
export interface Frame {
  run: TeamRun;
  scope: TaskScope;
  /** Goes before a step's id to make its key, which is also its task's id. */
  prefix: string;
  settled: Map<string, Settled>;
  outer?: Frame;
  /** The round before this one. */
  previous?: Map<string, Settled>;
  /** What expressions read beside `steps` and `previous`. */
  variables: Record<string, unknown>;
  /** What a step with no `input` is given, before its dependencies' answers. */
  context(): string[];
  /** The earlier requests of the conversation, where there are any and `context` holds them. */
  recap?: Recap;
  /** The files that come with that. */
  files(step: Step): Attachment[];
  /** What was pushed before these steps. */
  commits?: Commit[];
  /** The outside text that the steps before this frame have read. */
  outside?: string;
  /** The tasks that fell short before these steps. */
  short: TaskState[];
  /** Shared by a workflow's frames, to hold max_steps. */
  tally?: { steps: number };
  /** Set when a model wrote these steps. */
  plan?: { caller: Order["caller"]; findThread(step: Step): string };
}

function find(frame: Frame | undefined, id: string): Settled | undefined {
  return frame && (frame.settled.get(id) ?? find(frame.outer, id));
}

function asValue(step: Settled | undefined): object {
  const { status = "skipped", output, reason, commits } = step ?? {};
  const { branch = null, commit = null } = commits?.at(-1) ?? {};
  return { status, output: status === "completed" ? output : null, reason: reason?.message ?? "", branch, commit };
}

/** Expressions read only what is on record, so they come out the same after a restart. Throws a Halt. */
export async function evaluate(frame: Frame, mapping: Mapping, place: string): Promise<unknown> {
  const values = new Map<string | undefined, unknown>();
  for (const { key, source } of listExpressions(mapping)) {
    const expression = await parseExpression(source);
    const named = (root: string, look: (id: string) => Settled | undefined): object =>
      Object.fromEntries(
        expression.reads.flatMap(([first, id]) => (first === root && id ? [[id, asValue(look(id))]] : [])),
      );
    const steps = named("steps", (id) => find(frame, id));
    const previous = named("previous", (id) => frame.previous?.get(id));
    const variables = { ...frame.variables, steps, previous, now: getRunTime(frame.run.state) };
    const ofTools = expression.reads.filter(([root, id = ""]) => root === "steps" && find(frame, id)?.tool);
    try {
      values.set(key, expression.evaluate(variables, ofTools));
    } catch (error) {
      throw badExpression(place, source, getMessage(error));
    }
  }
  return typeof mapping === "object" ? Object.fromEntries(values) : values.get(undefined);
}

export function badExpression(place: string, source: Mapping, cause: string): Halt {
  return new Halt("failed", { code: "expression", message: `Its ${place}, ${source}, cannot be used: ${cause}.` });
}

/** A condition that lacks a value to decide on is false. */
export async function holds(frame: Frame, condition: Mapping, place: string): Promise<boolean> {
  const value = await evaluate(frame, condition, place);
  if (value !== null && typeof value !== "boolean") throw badExpression(place, condition, "it is not true or false");
  return value === true;
}

export async function listReadSteps(mapping: Mapping): Promise<string[]> {
  const expressions = await Promise.all(listExpressions(mapping).map(({ source }) => parseExpression(source)));
  return expressions.flatMap(({ reads }) => reads.flatMap(([root, id]) => (root === "steps" && id ? [id] : [])));
}
