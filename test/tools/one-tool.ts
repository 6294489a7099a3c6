import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";

/** Each field is a JSON Schema, or the name of a type. */
export function takes(fields) {
  const properties = Object.entries(fields).map(([name, type]) => [name, typeof type === "string" ? { type } : type]);
  return { input_schema: { type: "object", properties: Object.fromEntries(properties) } };
}

/**
 * An agent `a` with one tool `t`, whose `action.url` may be a path on the tool server. `make(...calls)` runs it with a
 * model that makes those calls in one reply, and gives the run with what the model was `told` of each.
 */
export async function oneTool({ action, ...more } = {}, { agent, handler, ...rest } = {}) {
  let calls = [];
  const rig = await setUp({
    ...rest,
    handlers: { t: handler },
    agents: (tools) => {
      const url = action?.url && { url: tools.url + action.url };
      const tool = tools.tool("t", { ...more, action: { ...action, ...url } });
      return { a: { tools: [action?.template ? { ...tool, action } : tool], ...agent?.(tools) } };
    },
    replies: { a: ({ results }) => (results.length > 0 ? "Done" : { calls: calls.map((args) => call("t", args)) }) },
  });
  const makeWith = async (options, ...given) => {
    calls = given;
    const outcome = await rig.run("Go", options);
    return { ...outcome, told: rig.model.requests.at(-1).results };
  };
  return { ...rig, sent: rig.tools.requests, makeWith, make: (...given) => makeWith({}, ...given) };
}
