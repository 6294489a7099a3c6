import type { Attributes, Histogram, Meter } from "@opentelemetry/api";
import type { PendingKind } from "../journal/events.ts";
import type { Span } from "./spans.ts";

const powers = (first: number, factor: number, length: number): number[] =>
  Array.from({ length }, (_, index) => first * factor ** index);

/** The first two are the conventions' own. A run or a wait can take days. */
const TOKENS = powers(1, 4, 14);
const SECONDS = powers(0.01, 2, 14);
const LONG_SECONDS = powers(0.25, 4, 12);

const OF_MODEL = [
  "gen_ai.operation.name",
  "gen_ai.provider.name",
  "gen_ai.request.model",
  "server.address",
  "server.port",
];

export interface Metrics {
  spanEnded(span: Span): void;
  pendingOpened(name: string, kind: PendingKind): void;
}

/** Only names from the project's files and from short lists become attributes, so that the series are few. */
export function createMetrics(meter: Meter): Metrics {
  const histogram = (name: string, unit: string, description: string, bounds: number[]): Histogram =>
    meter.createHistogram(name, { unit, description, advice: { explicitBucketBoundaries: bounds } });
  const tokens = histogram("gen_ai.client.token.usage", "{token}", "Tokens in a model call.", TOKENS);
  const modelTime = histogram("gen_ai.client.operation.duration", "s", "Length of a model call.", SECONDS);
  const toolTime = histogram("dept.tool.duration", "s", "Length of a tool call, with any wait.", SECONDS);
  const runTime = histogram("dept.run.duration", "s", "Length of a run, with any wait.", LONG_SECONDS);
  const waitTime = histogram("dept.pending.duration", "s", "How long a pending was open.", LONG_SECONDS);
  const runs = meter.createCounter("dept.runs", { unit: "{run}", description: "Runs that ended." });
  const cost = meter.createCounter("dept.cost", { unit: "{USD}", description: "What model calls were charged." });
  const pendings = meter.createCounter("dept.pendings", { unit: "{pending}", description: "Pendings that opened." });

  return {
    pendingOpened: (name, kind) => pendings.add(1, { "dept.name": name, "dept.pending.kind": kind }),
    spanEnded({ of, attributes, startedAt, endedAt }) {
      const seconds = (endedAt - startedAt) / 1000;
      const by = (...names: string[]): Attributes =>
        Object.fromEntries(names.flatMap((name) => (name in attributes ? [[name, attributes[name]]] : [])));
      if (of === "run") {
        runs.add(1, by("dept.name", "dept.status", "dept.degraded", "error.type"));
        runTime.record(seconds, by("dept.name", "dept.status"));
      } else if (of === "call") {
        toolTime.record(seconds, by("dept.name", "gen_ai.tool.name", "error.type"));
      } else if (of === "pending") {
        waitTime.record(seconds, by("dept.name", "dept.pending.kind", "dept.pending.verdict"));
      } else if (of === "model") {
        const usd = Number(attributes["dept.cost_usd"] ?? 0);
        cost.add(usd, by("dept.name", "dept.member", "gen_ai.request.model", "dept.cost_basis"));
        // A lost call ends only when the next process finds it.
        if (attributes["error.type"] !== "lost") modelTime.record(seconds, by(...OF_MODEL, "error.type"));
        for (const type of attributes["dept.usage.estimated"] ? [] : ["input", "output"]) {
          const count = Number(attributes[`gen_ai.usage.${type}_tokens`]);
          if (count > 0) tokens.record(count, { ...by(...OF_MODEL), "gen_ai.token.type": type });
        }
      }
    },
  };
}
