import { DeptError } from "../../base/errors.ts";
import { sum } from "../../base/lists.ts";
import { roundUsd } from "../../base/money.ts";
import { findProvider, splitModel } from "../../definitions/providers/providers.ts";
import type { Project } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import { fold } from "../../journal/fold.ts";
import { UnpricedModel } from "../../models/pricing.ts";
import { checkCall, checkKey, checkToolCalls, checkUsage } from "./call-checks.ts";
import { checkPrice, checkWindow } from "./model-checks.ts";
import { type DoctorScope, findModelsInUse, type ModelUse } from "./models-in-use.ts";
import { askServer, type Probe, type ProbeOptions, type ProbeResult, planProbe, runProbe } from "./probe.ts";
import type { DoctorReport, ModelReport } from "./types.ts";
import { fault, findFaults } from "./types.ts";

export type DoctorPlan = Awaited<ReturnType<typeof planDoctor>>;

const isProbe = (entry: Probe | ModelReport): entry is Probe => "resolved" in entry;

export const addUpCosts = (entries: (Probe | ModelReport)[]): number =>
  roundUsd(sum(entries.filter(isProbe), ({ maxUsd }) => maxUsd));

function startReport({ model, members }: ModelUse): ModelReport {
  const used_by = [...new Set(members.map(({ slug }) => slug))];
  return { model, used_by, scripted: false, checks: {}, cost_usd: 0, assumed_usd: 0 };
}

function reportProbe(project: Project, probe: Probe, result: ProbeResult): ModelReport {
  const checks = {
    key: checkKey(probe, project.models.listKeyVariables(probe.model), result),
    call: checkCall(probe, result),
    tool_calls: checkToolCalls(probe, result),
    window: checkWindow(probe, result.server),
    price: checkPrice(project, probe),
    usage: checkUsage(result),
  };
  const spent = result.runId ? fold(result.events).spent : undefined;
  return {
    ...startReport(probe),
    settings_from: result.runId && probe.settingsFrom?.file,
    checks,
    run_id: result.runId,
    cost_usd: roundUsd(spent?.usd ?? 0),
    assumed_usd: roundUsd(spent?.assumedUsd ?? 0),
  };
}

async function planModel(project: Project, use: ModelUse): Promise<Probe | ModelReport> {
  try {
    const resolved = await project.models.resolve(use.model);
    if (resolved.model.scripted) return { ...startReport(use), scripted: true };
    const probe = planProbe(use, resolved);
    return resolved.missingKey() ? reportProbe(project, probe, { server: {}, events: [] }) : probe;
  } catch (error) {
    if (!(error instanceof DeptError)) throw error;
    const remedy = error.remedy?.replaceAll("\n", " ") ?? "";
    if (error instanceof UnpricedModel) {
      const text = "unknown, so the model was not called, and a run that uses it is refused";
      return { ...startReport(use), checks: { price: fault("unknown", text, remedy) } };
    }
    return { ...startReport(use), checks: { call: fault("not_made", error.summary, remedy) } };
  }
}

/**
 * Works out the `calls` and the most that they can cost, and sends nothing. `models` is in the report's order, and one
 * that cannot be called has its report already.
 */
export async function planDoctor(worker: Worker, scope: DoctorScope) {
  const { uses, problems } = await findModelsInUse(worker, scope);
  const models = await Promise.all(uses.map((use) => planModel(worker.project, use)));
  const calls = models.filter(isProbe);
  return { calls, maxUsd: addUpCosts(calls), models, problems };
}

/** The models in use, each with the most that its check can cost. One that cannot be called says why in its `checks`. */
export async function listModels(worker: Worker) {
  const plan = await planDoctor(worker, {}).catch((error) => {
    // The project has no model to check.
    if (error instanceof DeptError && ["usage", "not_found"].includes(error.code)) return undefined;
    throw error;
  });
  const models = (plan?.models ?? []).map((entry) => {
    const { model, used_by, scripted, checks } = isProbe(entry) ? startReport(entry) : entry;
    return { model, used_by, scripted, checks, max_cost_usd: isProbe(entry) ? entry.maxUsd : null };
  });
  return { models, max_cost_usd: plan?.maxUsd ?? 0, problems: plan?.problems ?? [] };
}

/** The last piece of work that is queued for each host. */
type Queues = Map<string, Promise<unknown>>;

/** Ollama and llama.cpp share their host's memory and processors, so calls made together would time out together. */
async function probeModel(worker: Worker, probe: Probe, queues: Queues, options: ProbeOptions): Promise<ProbeResult> {
  const { project, env } = worker.project.catalog;
  const provider = findProvider(splitModel(probe.model)[0], project.value, env);
  const enqueue = (work: () => Promise<ProbeResult>): Promise<ProbeResult> => {
    const host = URL.parse(provider?.baseUrl ?? "")?.hostname ?? "";
    const queued = Promise.resolve(queues.get(host)).then(work);
    queues.set(host, queued);
    return queued;
  };
  // Asking Ollama about a model loads it, so the question waits its turn too.
  if (provider?.type === "ollama") {
    return enqueue(async () => runProbe(worker, probe, await askServer(probe, options), options));
  }
  const facts = await askServer(probe, options);
  const call = (): Promise<ProbeResult> => runProbe(worker, probe, facts, options);
  return facts?.server ? enqueue(call) : call();
}

/** Makes the plan's calls. What goes wrong with a model is in its report, and is not thrown. */
export async function runDoctor(worker: Worker, plan: DoctorPlan, options: ProbeOptions): Promise<DoctorReport> {
  const queues: Queues = new Map();
  const examine = async (probe: Probe): Promise<ModelReport> =>
    reportProbe(worker.project, probe, await probeModel(worker, probe, queues, options));
  const models = await Promise.all(plan.models.map((entry) => (isProbe(entry) ? examine(entry) : entry)));
  return {
    ok: plan.problems.length === 0 && models.flatMap(findFaults).length === 0,
    max_cost_usd: plan.maxUsd,
    cost_usd: roundUsd(sum(models, ({ cost_usd }) => cost_usd)),
    assumed_usd: roundUsd(sum(models, ({ assumed_usd }) => assumed_usd)),
    problems: plan.problems,
    models,
  };
}
