import { z } from "zod";
import { ADMINS, READERS } from "../../service/principal.ts";
import type { HttpContext } from "../http/site.ts";
import { route } from "./route.ts";

const LOOPBACK = ["127.0.0.1", "localhost", "::1"];

const source = z.string().min(1).max(2000).describe("A git URL, an A2A card's URL, or a path on the server.");
const as = z.string().max(64).optional().describe("The slug, for a single agent.");
const slug = z.string().max(64);
const strings = z.array(z.string());
const chosen = z.strictObject({ path: z.string(), digest: z.string() });
const previewed = z.object({
  source: z.string(),
  commit: z.string().optional(),
  agents: z.array(
    z.object({
      slug,
      path: z.string(),
      change: z.enum(["new", "update", "none"]),
      wants: z.object({ hosts: strings }),
      warnings: strings,
      left_out: strings,
      widens: strings,
      edited: strings,
      digest: z.string(),
    }),
  ),
  skipped: z.array(z.object({ path: z.string(), reason: z.string() })),
});

function describeSender(c: HttpContext): { isConfined: boolean; signal: AbortSignal } {
  const { host, service } = c.var.site;
  // An admin who comes from another machine has no say over this one's other files.
  return { isConfined: !LOOPBACK.includes(host) || service.settings.server !== undefined, signal: c.req.raw.signal };
}

export const addingRoutes = [
  route("POST /catalog/preview", {
    operation: "previewSource",
    summary: "Read a source, say what each of its agents wants, and change nothing",
    roles: ADMINS,
    body: z.strictObject({ source, as, path: z.string().min(1).optional().describe("Only the agent in this file.") }),
    response: previewed,
    handle: ({ c, client, body: { source, as, path } }) =>
      client.catalog.preview({ source, as, agents: path ? [path] : undefined, ...describeSender(c) }),
  }),
  route("POST /catalog/add", {
    operation: "addAgents",
    summary: "Add or update agents as they were previewed. 409 if the source or their files have changed since",
    roles: ADMINS,
    body: z.strictObject({
      source,
      as,
      agents: z.array(chosen).min(1).max(2000).describe("From the preview."),
      allow_wider: z.boolean().optional().describe("Agrees to updates that widen access."),
      overwrite: z.boolean().optional().describe("Agrees to updates that replace local edits."),
    }),
    response: previewed,
    handle({ c, client, body: { source, as, agents, allow_wider, overwrite } }) {
      const request = { source, as, agents: agents.map(({ path }) => path), ...describeSender(c) };
      const digests = agents.map(({ digest }) => digest);
      return client.catalog.add(request, digests, { allowWider: allow_wider, overwrite });
    },
  }),
  route("GET /agents/{name}/source", {
    operation: "getAgentSource",
    summary: "Say where an agent was added from. `pin` is null for one that was written here",
    roles: READERS,
    response: z.object({ pin: z.object({ source: z.string(), sha256: z.string() }).nullable() }),
    handle: async ({ client, params }) => ({ pin: await client.catalog.readSource(params.name) }),
  }),
];
