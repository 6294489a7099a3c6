import { listen, sendJson } from "./server.ts";

/**
 * `handlers` go by the first segment of the path, and get (request, response). What one gives is sent as JSON, unless
 * it has used the response itself. Any other path answers {"done": <name>}.
 */
export async function startTools(handlers = {}, port = 0) {
  const nameOf = ({ path }) => path.split("/")[1];
  const server = await listen(async (request, response) => {
    const name = nameOf(request);
    const answer = await handlers[name]?.(request, response);
    if (!response.headersSent && !response.destroyed) sendJson(response, answer ?? { done: name });
  }, port);
  /** A manifest's tool that calls this server. It is an ungated write, unless `more` says otherwise. */
  const tool = (name, { action, ...more } = {}) => ({
    name,
    input_schema: { type: "object", additionalProperties: true },
    action: { type: "http", method: "POST", url: `${server.url}/${name}`, ...action },
    approval: "none",
    ...more,
  });
  return { ...server, tool, callsOf: (name) => server.requests.filter((request) => nameOf(request) === name) };
}

export const READ_ONLY = { annotations: { readOnlyHint: true } };
export const GATED = { approval: "human" };
