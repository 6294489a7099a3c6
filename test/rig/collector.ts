import { listen, sendJson } from "./server.ts";

function plain(value) {
  const [[kind, inner]] = Object.entries<{ values: unknown[] }>(value);
  return kind === "arrayValue" ? inner.values.map(plain) : kind === "intValue" ? Number(inner) : inner;
}

const recordOf = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));

/**
 * A mock OTLP collector. `answer` may use the response itself, and what it then was sent does not count as taken.
 * `project` and `env` point a project at it, in JSON. A span's attributes are spread among its fields.
 */
export async function startCollector(answer = undefined) {
  const taken = [];
  const server = await listen(async (request, response) => {
    await answer?.(request, response);
    if (response.headersSent) return;
    taken.push(request.body ?? {});
    sendJson(response, {});
  });
  const spans = () =>
    taken
      .flatMap(({ resourceSpans = [] }) => resourceSpans.flatMap(({ scopeSpans }) => scopeSpans[0].spans))
      .map(({ attributes, ...span }) => ({ ...span, ...recordOf(attributes) }));
  return {
    ...server,
    project: (more = {}) => ({ telemetry: { enabled: true, endpoint: server.url, ...more } }),
    env: { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" },
    spans,
    span: (name) => spans().find((span) => span.name === name),
    /** Each span as the names from its root down to it. */
    paths() {
      const byId = new Map(spans().map((span) => [span.spanId, span]));
      const pathOf = ({ name, parentSpanId: id }) =>
        id ? `${byId.has(id) ? pathOf(byId.get(id)) : id} > ${name}` : name;
      return spans().map(pathOf).sort();
    },
    points: (name) =>
      taken
        .flatMap(({ resourceMetrics = [] }) => resourceMetrics.flatMap(({ scopeMetrics }) => scopeMetrics[0].metrics))
        .filter((metric) => metric.name === name)
        .flatMap(({ sum, histogram }) => (sum ?? histogram).dataPoints)
        .map(({ attributes, ...point }) => ({ ...point, ...recordOf(attributes) })),
    /** All the bodies that it was sent. */
    text: () => server.requests.map(({ raw }) => raw).join("\n"),
  };
}
