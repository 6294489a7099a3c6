import { unlessAborted } from "../../base/abort.ts";
import { DeptError } from "../../base/errors.ts";
import { roundUsd } from "../../base/money.ts";
import { createPin, type Pin } from "../../definitions/compile/pin.ts";
import type { Member } from "../../definitions/compile/team.ts";
import { thinksByDefault } from "../../definitions/providers/model-families.ts";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import type { ToolDefinition } from "../../definitions/schemas/tool.ts";
import { startRun } from "../../engine/start.ts";
import type { Worker } from "../../engine/worker.ts";
import type { JournalEvent, Trial } from "../../journal/events.ts";
import type { ServerFacts } from "../../models/model.ts";
import { findHighestRates } from "../../models/prices.ts";
import type { ResolvedModel } from "../../models/registry.ts";
import type { ModelUse } from "./models-in-use.ts";

export const PROBE_WORD = "teapot";

const AGENT = "dept-doctor";
const TRIAL: Trial = { of: "doctor", reach: "reads", no_retries: true };
const TOOL: ToolDefinition = {
  name: "save_word",
  description: "Save a word.",
  input_schema: {
    type: "object",
    properties: { word: { type: "string", description: "The word to save." } },
    required: ["word"],
  },
  action: { type: "prompt-template", template: "Saved {word}." },
};

/** The request is under 1,000 bytes. The rest is room for the instructions that a provider puts before a tool. */
const MAX_INPUT_TOKENS = 1500;
const OUTPUT_TOKENS = 1024;
const REASONING_OUTPUT_TOKENS = 4096;

/** The one call to a model, and the most that it can use. */
export interface Probe extends ModelUse {
  resolved: ResolvedModel;
  /** The member whose settings are sent, if any has some. */
  settingsFrom?: Member;
  maxOutputTokens: number;
  maxTokens: number;
  /** It is 0 for a free model. */
  maxUsd: number;
}

export interface ProbeOptions {
  /** The wait for a reply. A server gets twice that to load its model first. */
  timeoutSecs: number;
  /** Cancels the calls that are under way, and starts no more. */
  signal: AbortSignal;
}

export interface ProbeResult {
  server: ServerFacts;
  runId?: string;
  /** The journal of its run, in which secrets are masked. */
  events: JournalEvent[];
  /** Why there was no run, as "cause\nremedy". */
  refusal?: string;
}

function pickSettings(member: Member | undefined): Partial<AgentDefinition> {
  const { reasoning, temperature, provider_options, context_window } = member?.agent ?? {};
  return { reasoning, temperature, provider_options, context_window };
}

const countSettings = (member: Member): number =>
  Object.values(pickSettings(member)).filter((value) => value !== undefined).length;

/** Agents can differ in their settings. Those of the agent that has the most are the likeliest to be refused. */
export function planProbe(use: ModelUse, resolved: ResolvedModel): Probe {
  const [settingsFrom] = use.members.filter(countSettings).sort((a, b) => countSettings(b) - countSettings(a));
  const { reasoning, provider_options } = pickSettings(settingsFrom);
  const mayReason = (reasoning ?? "none") !== "none" || provider_options || thinksByDefault(use.model);
  const maxOutputTokens = mayReason ? REASONING_OUTPUT_TOKENS : OUTPUT_TOKENS;
  const { inputRate, outputRate } = findHighestRates(resolved.price, MAX_INPUT_TOKENS);
  const maxUsd = roundUsd(MAX_INPUT_TOKENS * inputRate + maxOutputTokens * outputRate);
  return { ...use, resolved, settingsFrom, maxOutputTokens, maxTokens: MAX_INPUT_TOKENS + maxOutputTokens, maxUsd };
}

/** The bounds that were announced become the run's limits, so the engine enforces them. */
function pinProbe({ project }: Worker, probe: Probe, server: ServerFacts, timeoutSecs: number): Pin {
  const written = project.catalog.project.value.limits?.max_budget_usd;
  const value: AgentDefinition = {
    ...pickSettings(probe.settingsFrom),
    system_prompt: `You are ${AGENT}. Do what you are asked, with a tool if you have one. Be brief.`,
    model: probe.model,
    max_output_tokens: probe.maxOutputTokens,
    // With a tool that its server does not take, no request would be sent and nothing else would be learnt.
    tools: server.takesTools === false ? [] : [TOOL],
  };
  const limits = {
    max_turns: 1,
    max_tokens: probe.maxTokens,
    max_budget_usd: probe.maxUsd > 0 ? Math.min(probe.maxUsd, written ?? probe.maxUsd) : written,
    timeout_secs: timeoutSecs,
  };
  return createPin({ name: AGENT, agents: [{ slug: AGENT, file: "the doctor's agent", value }], limits });
}

/** Returns undefined on a timeout or an abort. */
export async function askServer(
  { resolved }: Probe,
  { timeoutSecs, signal }: ProbeOptions,
): Promise<ServerFacts | undefined> {
  if (!resolved.askServer || signal.aborted) return {};
  const deadline = AbortSignal.timeout(Math.ceil(2 * timeoutSecs * 1000));
  const facts = await unlessAborted(unlessAborted(resolved.askServer(), deadline), signal).catch(() => undefined);
  // It is copied, since a request to Ollama changes the window in the original.
  return facts && { ...facts };
}

/** Makes the call as a run in the project's store, so that every limit and every record applies to it. */
export async function runProbe(
  worker: Worker,
  probe: Probe,
  server: ServerFacts | undefined,
  { timeoutSecs, signal }: ProbeOptions,
): Promise<ProbeResult> {
  if (signal.aborted) return { server: {}, events: [], refusal: "the check was canceled\nRun it again." };
  if (!server) {
    const remedy = "If it is still loading the model, try again, or allow more time with --timeout.";
    return { server: {}, events: [], refusal: `its server was not ready after ${2 * timeoutSecs} s\n${remedy}` };
  }
  const listed = await worker.project.loadPin(pinProbe(worker, probe, server, timeoutSecs));
  const request = server.takesTools === false ? "Say hello." : `Call ${TOOL.name} with the word "${PROBE_WORD}".`;
  try {
    const run = await startRun(worker, AGENT, request, {}, { listed, trial: TRIAL });
    await unlessAborted(run.result(), signal).catch((error) => (signal.aborted ? run.cancel() : Promise.reject(error)));
    return { server, runId: run.id, events: await worker.store.read(run.id) };
  } catch (error) {
    if (!(error instanceof DeptError) || error.code !== "usage") throw error;
    return { server, events: [], refusal: error.message };
  }
}
