import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";

const paid = (dollars) => ({ text: "Done", usage: { prompt_tokens: dollars * 1e6, completion_tokens: 0 } });

/** What the model does for each request. The replies and their counts are scripted. */
const REPLIES = {
  fine: ["Done"],
  dear: [paid(0.45)],
  uncounted: [{ text: "Done", usage: null }],
  locked: [{ status: 401, error: "Incorrect API key" }],
  filtered: [{ finish: "content_filter" }],
  refund: [call("refund"), "Done"],
  credit: [call("credit"), "Done"],
  label: [call("label"), "Done"],
};

/** A desk whose runs end as their requests say. Anyone may approve a refund, and only finance a credit. */
export async function serveDesk({ project, agents, files, env = {} } = {}) {
  const provider = { isMended: false };
  const rig = await setUp({
    env,
    files,
    project: { people: { maria: { groups: ["finance"] } }, ...project },
    replies: {
      desk: ({ brief, turn }) => (provider.isMended ? "Done" : REPLIES[/\w+/.exec(brief)[0]][turn]),
    },
    handlers: { label: (_request, response) => void response.writeHead(422).end("No such parcel") },
    agents: (tools) => ({
      desk: {
        tools: [
          tools.tool("refund", { approval: "human" }),
          tools.tool("credit", { approval: { by: ["finance"] } }),
          tools.tool("label"),
        ],
      },
      ...agents?.(tools),
    }),
  });
  const server = await startServer(rig, { env });
  const post = async (path, body = {}, token) => (await server.api("POST", `${path}?wait=true`, { body, token })).body;
  return {
    rig,
    server,
    provider,
    post,
    run: (input, more, token) => post("/runs", { name: "desk", input, ...more }, token),
    read: async (token) => (await server.api("GET", "/overview", { token })).body,
  };
}
