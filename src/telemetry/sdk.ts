import { randomUUID } from "node:crypto";
import { once, setMaxListeners } from "node:events";
import { createTraceState, type HrTime, SpanKind, SpanStatusCode, TraceFlags } from "@opentelemetry/api";
import * as otlp from "@opentelemetry/otlp-transformer";
import { defaultResource, type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import { AggregationTemporality, MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BatchSpanProcessor, type ReadableSpan } from "@opentelemetry/sdk-trace";
import manifest from "../../package.json" with { type: "json" };
import type { Env } from "../definitions/providers/providers.ts";
import type { Host } from "../policy/host.ts";
import type { Trace } from "../policy/trace-context.ts";
import { createSender } from "./collector.ts";
import { createMetrics, type Metrics } from "./metrics.ts";
import { findDestination, parseCount, parsePairs, type Signal } from "./settings.ts";
import type { Span } from "./spans.ts";

const SCOPE = { name: manifest.name, version: manifest.version };
/** The collector's own time limit always comes first. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

interface Answer {
  partialSuccess?: { rejectedSpans?: number; rejectedDataPoints?: number };
}

type Serializer<Data> = otlp.ISerializer<Data, Answer>;

interface Exporter<Data> {
  export(data: Data, done: (result: { code: number }) => void): void;
  forceFlush(): Promise<void>;
  shutdown(): Promise<void>;
}

const toHrTime = (ms: number): HrTime => [Math.floor(ms / 1000), (ms % 1000) * 1e6];

/** An answer that cannot be read still came with a status of success. */
function countRejected<Data>(serializer: Serializer<Data>, answer: Uint8Array): number {
  try {
    const { rejectedSpans, rejectedDataPoints } = serializer.deserializeResponse(answer).partialSuccess ?? {};
    return Number(rejectedSpans ?? rejectedDataPoints ?? 0);
  } catch {
    return 0;
  }
}

/** Each has its own id, since two that counted under one would overwrite each other's sums. */
function createResource(env: Env): Resource {
  const name = env.OTEL_SERVICE_NAME?.trim();
  return defaultResource().merge(
    resourceFromAttributes({
      "service.name": "dept",
      "service.instance.id": randomUUID(),
      ...Object.fromEntries(parsePairs(env.OTEL_RESOURCE_ATTRIBUTES)),
      ...(name && { "service.name": name }),
    }),
  );
}

function toReadableSpan(span: Span, trace: Trace, resource: Resource): ReadableSpan {
  const traceState = trace.state === undefined ? undefined : createTraceState(trace.state);
  const context = { traceId: trace.id, traceFlags: TraceFlags.SAMPLED, traceState };
  const parent = span.parent ?? trace.parent;
  const isRemote = span.parent === undefined;
  return {
    name: span.name,
    kind: span.isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
    spanContext: () => ({ ...context, spanId: span.id }),
    parentSpanContext: parent === undefined ? undefined : { ...context, spanId: parent, isRemote },
    startTime: toHrTime(span.startedAt),
    endTime: toHrTime(span.endedAt),
    duration: toHrTime(span.endedAt - span.startedAt),
    status: { code: span.attributes["error.type"] ? SpanStatusCode.ERROR : SpanStatusCode.UNSET, message: span.error },
    attributes: span.attributes,
    resource,
    instrumentationScope: SCOPE,
    ended: true,
    links: [],
    events: [],
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}

/** The OpenTelemetry SDK, set up for one project. It registers nothing globally, so a host's own is left alone. */
export class Sdk {
  readonly metrics: Metrics;
  readonly #host: Host;
  readonly #warn: (message: string) => void;
  readonly #resource: Resource;
  readonly #meters: MeterProvider;
  readonly #spans?: BatchSpanProcessor;
  readonly #queueSize: number;
  readonly #begun = new AbortController();
  readonly #over = new AbortController();
  #sinceFlush = 0;

  constructor(host: Host, warn: (message: string) => void) {
    const { env } = host;
    this.#host = host;
    this.#warn = warn;
    this.#resource = createResource(env);
    this.#queueSize = parseCount(env.OTEL_BSP_MAX_QUEUE_SIZE, 2048);
    setMaxListeners(0, this.#begun.signal);
    const traces = this.#exporter("traces", otlp.ProtobufTraceSerializer, otlp.JsonTraceSerializer);
    const metrics = this.#exporter("metrics", otlp.ProtobufMetricsSerializer, otlp.JsonMetricsSerializer);
    this.#spans =
      traces &&
      new BatchSpanProcessor({
        exporter: traces,
        maxQueueSize: this.#queueSize,
        maxExportBatchSize: parseCount(env.OTEL_BSP_MAX_EXPORT_BATCH_SIZE, host.settings.telemetry?.content ? 64 : 512),
        scheduledDelayMillis: parseCount(env.OTEL_BSP_SCHEDULE_DELAY, 200),
        exportTimeoutMillis: NO_TIMEOUT_MS,
      });
    const isDelta = /^(delta|lowmemory)$/i.test(env.OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE?.trim() ?? "");
    const temporality = isDelta ? AggregationTemporality.DELTA : AggregationTemporality.CUMULATIVE;
    const reader =
      metrics &&
      new PeriodicExportingMetricReader({
        exporter: { ...metrics, selectAggregationTemporality: () => temporality },
        exportIntervalMillis: parseCount(env.OTEL_METRIC_EXPORT_INTERVAL, 60_000),
      });
    this.#meters = new MeterProvider({ resource: this.#resource, readers: reader ? [reader] : [] });
    this.metrics = createMetrics(this.#meters.getMeter(SCOPE.name, SCOPE.version));
  }

  /** It warns of a loss itself, and tells the SDK of none: that would end a flush while other batches are on their way. */
  #exporter<Data>(signal: Signal, protobuf: Serializer<Data>, json: Serializer<Data>): Exporter<Data> | undefined {
    const to = findDestination(this.#host, signal);
    if (!to) return undefined;
    const serializer = to.isJson ? json : protobuf;
    const ending = { begun: this.#begun.signal, over: this.#over.signal };
    const post = createSender(to, ending, (answer) => countRejected(serializer, answer));
    const sending = new Set<Promise<void>>();
    const send = async (data: Data): Promise<void> => {
      const cause = await post(serializer.serializeRequest(data) ?? new Uint8Array());
      const remedy = "Check that it is up, and its headers.";
      if (cause) this.#warn(`The collector at ${to.url.origin} did not take some ${signal} (${cause}).\n${remedy}`);
    };
    const settle = async (): Promise<void> => void (await Promise.all(sending));
    return {
      export(data, done) {
        const sent: Promise<void> = send(data)
          .catch(() => {})
          .then(() => {
            sending.delete(sent);
            done({ code: 0 });
          });
        sending.add(sent);
      },
      forceFlush: settle,
      shutdown: settle,
    };
  }

  /** Waits before the SDK's queue could overflow, so that a run with many spans loses none. */
  async send(span: Span, trace: Trace): Promise<void> {
    this.#spans?.onEnd(toReadableSpan(span, trace, this.#resource));
    this.#sinceFlush = (this.#sinceFlush + 1) % this.#queueSize;
    if (this.#sinceFlush === 0) await this.#spans?.forceFlush();
  }

  /** Sends what is left once `last` has settled. After `graceMs` the rest is dropped, and no socket or timer remains. */
  async close(last: Promise<unknown>, graceMs: number): Promise<void> {
    const timer = setTimeout(() => this.#over.abort(), graceMs);
    this.#begun.abort();
    await Promise.race([last, once(this.#over.signal, "abort")]);
    await Promise.allSettled([this.#spans?.shutdown(), this.#meters.shutdown()]);
    clearTimeout(timer);
    this.#over.abort();
  }

  get isOver(): boolean {
    return this.#over.signal.aborted;
  }
}
