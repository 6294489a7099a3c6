import { refuse } from "../../base/errors.ts";
import type { Member, Team } from "../../definitions/compile/team.ts";
import { thinksByDefault } from "../../definitions/providers/model-families.ts";
import { NO_MODEL_REMEDY } from "../../definitions/providers/providers.ts";
import type { RunStarted, Summary } from "../../journal/events.ts";
import { listCalls, listReplies } from "../../journal/state.ts";
import type { Reason } from "../../journal/values.ts";
import type { ModelRequest } from "../../models/model.ts";
import { findHighestRates } from "../../models/prices.ts";
import type { ResolvedModel } from "../../models/registry.ts";
import { toWireName } from "../../models/wire-names.ts";
import { toWireSchema } from "../../models/wire-schema.ts";
import type { Reservation, WorstCase } from "../../policy/budget.ts";
import type { Limit } from "../../policy/limits.ts";
import type { References } from "../../tools/equipment.ts";
import { isInPages } from "../../tools/results/pages.ts";
import { createResultReader } from "../../tools/results/read.ts";
import type { Tool } from "../../tools/tool.ts";
import type { Assignment } from "../assignment.ts";
import { estimateMaxTokens, listMessageFiles } from "../files.ts";
import { type Allowance, calculateAllowance } from "./allowance.ts";
import type { Fitted } from "./fit.ts";
import { fit, measurePassages } from "./fit.ts";
import { buildTranscript, type Passage, toPassage } from "./transcript.ts";

export interface PreparedRequest extends Omit<Fitted, "messages"> {
  resolved: ResolvedModel;
  request: ModelRequest;
  worstCase: WorstCase;
  /** The limit on the reply's length, before the window lowered it. */
  outputLimit: Limit;
  /** The transcript before it was fitted, and the room that there was for it. */
  passages: Passage[];
  room: { bytes: number; bytesPerToken: number };
  allowance: Allowance;
  /** Set when it asks for a summary in place of a reply. */
  compaction?: Compaction;
}

/** A request that the budget has made room for. `message` is its id, and `last` the limit that makes it the last. */
export type ReservedRequest = PreparedRequest & { message: string; reservation: Reservation; last?: Reason };

/** Cautious for prose, which has about four. A provider's own count replaces it after the first reply. */
const BYTES_PER_TOKEN = 3;
/** Providers put their own instructions in front of a list of tools. */
const TOOL_PREAMBLE_BYTES = 400;

const SUMMARISE =
  "Stop for a moment: the messages above will be replaced by what you write now. Call nothing. Write a summary from " +
  "which you can go on: what was asked, in this and earlier requests; all that you were told about the user, and their " +
  "wishes and conditions; what you have done and found, with exact names, ids and figures; what has been decided or " +
  "refused; and what is still to do. Keep all such facts from any earlier summary, and your latest answer nearly whole.";

/** The member's model, then its fallbacks. */
export function listMemberModels(team: Team, member: Member, { model }: Pick<RunStarted, "model">): string[] {
  const first = model ?? member.agent.model ?? team.model;
  if (!first) refuse(`No model is set for ${member.alias}.`, NO_MODEL_REMEDY);
  return [...new Set([first, ...(member.agent.fallback_models ?? [])])];
}

export async function resolveModel({ run, member, state, models }: Assignment): Promise<ResolvedModel> {
  const names = listMemberModels(run.team, member, run.state.start);
  return models.resolve(names[Math.min(state.attempts.fallback, names.length - 1)] as string);
}

/** The agent's own figure stands for the table's. It can raise a server's only where a request can set that. */
function findWindow({ member, state }: Assignment, { window: listed, server = {} }: ResolvedModel): number {
  const written = member.agent.context_window;
  const bounds = [written ?? server.window ?? listed, server.maxWindow ?? server.window, state.attempts.window];
  return Math.min(...bounds.filter((bound) => bound !== undefined));
}

function isThinker({ state }: Assignment, { name, server }: ResolvedModel): boolean {
  if (state.attempts.thinks || server?.thinks || thinksByDefault(name)) return true;
  return listReplies(state.history).some(({ model, parts }) => model === name && parts[0]?.type === "reasoning");
}

/** Call before `prepareRequest`. A text that has been erased since the last request is then left out. */
export async function loadReferences({ references, earlier, state }: Assignment): Promise<void> {
  for (const one of references) await one.load([...earlier, state]);
}

function expandPassages(passages: Passage[], references: References): Passage[] {
  return passages.map((one) => ({
    ...one,
    messages: one.messages.map((message) => references.expandMessage(message)),
  }));
}

interface Variant {
  /** Sizes to try in place of the task's own. */
  limitBytes?: number;
  limitWindow?: number;
  compaction?: Compaction;
}

/** The tool that reads pages is offered from the first result that is cut, since most tasks never need it. */
export function prepareRequest(task: Assignment, resolved: ResolvedModel, variant: Variant = {}): PreparedRequest {
  const thread = [...task.earlier, task.state];
  const hasPages = thread.some((one) => listCalls(one).some(isInPages));
  const plain = hasPages ? undefined : prepareWith(task, task.tools, resolved, variant);
  if (plain && !plain.shown) return plain;
  return prepareWith(task, [...task.tools, createResultReader(thread)], resolved, variant);
}

function prepareWith(task: Assignment, own: Tool[], resolved: ResolvedModel, variant: Variant): PreparedRequest {
  const { limitBytes, limitWindow, compaction } = variant;
  const { run, state, member, references } = task;
  const system = references.reduce((text, one) => one.expandInstructions(text), task.system);
  const { agent } = member;
  const tools = own.flatMap(({ name, description, schema, offered = schema, hidden }) =>
    hidden ? [] : { name: toWireName(name), description, schema: toWireSchema(offered) },
  );
  const isPlain = tools.length === 0 && !compaction;
  const outputSchema = isPlain && agent.output_schema?.type === "object" ? agent.output_schema : undefined;
  const offered = tools.length > 0 ? TOOL_PREAMBLE_BYTES + Buffer.byteLength(JSON.stringify(tools)) : 0;
  const fixedBytes = Buffer.byteLength(system + (outputSchema ? JSON.stringify(outputSchema) : "")) + offered + 32;

  const window = Math.min(findWindow(task, resolved), limitWindow ?? Number.POSITIVE_INFINITY);
  const outputLimit = run.limits.output(member, isThinker(task, resolved));
  const caps = [outputLimit.value, window / 2, state.attempts.maxOutputTokens ?? window];
  const outputTokens = Math.max(1, Math.floor(Math.min(...caps)));
  const measured = state.measured?.model === resolved.name ? state.measured : undefined;
  const density = measured ? Math.min(BYTES_PER_TOKEN, measured.bytes / measured.tokens) : BYTES_PER_TOKEN;
  const mostBytes = limitBytes ?? state.attempts.maxBytes ?? window * density;
  const roomBytes = Math.min((window - outputTokens) * density, mostBytes) - fixedBytes;

  const isCut = run.conversation.isCut(state.thread);
  const passages = references.reduce(expandPassages, buildTranscript(task.earlier, state, resolved.name, isCut));
  const allowance = calculateAllowance(task, resolved);
  // Earlier turns that no summary has replaced are left out before they would use up every run's budget.
  const affordable = measurePassages(passages.filter(({ isTurn }) => !isTurn)) + 2 * allowance.past;
  const ask = { ...toPassage(SUMMARISE), isBrief: true };
  const fitted = compaction
    ? fit([...compaction.passages, ask], roomBytes + measurePassages([ask]), allowance.results)
    : fit(passages, Math.min(roomBytes, affordable), allowance.results);
  const bytes = fixedBytes + fitted.bytes;
  // No token is shorter than a byte, so this is an upper bound.
  const hasOnlyGrown = measured && !fitted.trimmed && bytes >= measured.bytes;
  const ofFiles = Math.min(estimateMaxTokens(listMessageFiles(fitted.messages)), window);
  const inputTokens = hasOnlyGrown ? measured.tokens + bytes - measured.bytes : bytes + ofFiles;
  return {
    resolved,
    bytes,
    trimmed: fitted.trimmed || isCut,
    shown: fitted.shown,
    allowance,
    passages,
    room: { bytes: roomBytes, bytesPerToken: density },
    compaction,
    outputLimit,
    worstCase: {
      inputTokens,
      uncountedTokens: bytes + ofFiles,
      outputTokens,
      ...findHighestRates(resolved.price, inputTokens),
    },
    request: {
      member: member.alias,
      task: state.origin.task,
      turn: listReplies(state.history).length,
      ...(resolved.model.scripted && { inputs: [...run.conversation.runs, run.state].map(({ start }) => start.input) }),
      system,
      messages: fitted.messages,
      tools,
      maxOutputTokens: outputTokens,
      temperature: agent.temperature,
      reasoning: agent.reasoning,
      outputSchema,
      window: Number.isFinite(window) ? window : undefined,
      providerOptions: agent.provider_options,
      signal: task.scope.signal,
    },
  };
}

/** A request for a summary: what the model is shown, and what its reply will stand for. */
export interface Compaction {
  passages: Passage[];
  summary: Omit<Summary, "text">;
}
