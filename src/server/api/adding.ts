import { z } from "zod";
import { MAX_DOCUMENT_BYTES } from "../../base/input-limits.ts";
import { ADMINS, READERS } from "../../service/principal.ts";
import type { HttpContext } from "../http/site.ts";
import { route } from "./route.ts";

const LOOPBACK = ["127.0.0.1", "localhost", "::1"];

const source = z
  .string()
  .min(1)
  .max(2000)
  .describe(
    "A git URL, the URL of an OpenAPI description or an A2A card, or a path on the server. With `text`, a file's name.",
  );
const text = z
  .string()
  .max(MAX_DOCUMENT_BYTES)
  .optional()
  .describe("The contents of a file from the sender's own computer.");
/** JSON escapes a description's quotes and line ends. */
const maxBodyBytes = MAX_DOCUMENT_BYTES * 1.5;
const as = z.string().max(64).optional().describe("The slug, for a single agent or an API.");
const slug = z.string().max(64);
const slugs = z.record(z.string(), slug).optional().describe("Other slugs for some of its agents, by their paths.");
const strings = z.array(z.string());
const names = z.array(z.string().max(500)).max(10_000).optional();
const address = z.string().max(2000).optional();
const apiChoice = {
  only: names.describe('Of an OpenAPI description: ids or tags, or "*". A preview without it lists the operations.'),
  base_url: address.describe("Where the API is, in place of what its description says."),
  auth: names.describe("The description's own schemes, or bearer, basic, header:<name>, query:<name> or none."),
  issuer: address.describe("Makes the slot one where a person signs in by OAuth."),
  scopes: names.describe("For OAuth, in place of those that the operations name."),
};
const operation = z.object({
  id: z.string(),
  method: z.string(),
  path: z.string(),
  summary: z.string(),
  tags: strings,
});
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
  skipped: z.array(
    z.object({
      path: z.string(),
      reason: z.string(),
      is_taken: z.boolean().optional().describe("Another slug would let it be added."),
    }),
  ),
  notes: strings,
});

function describeSender(c: HttpContext): { isConfined: boolean; signal: AbortSignal } {
  const { host, service } = c.var.site;
  // An admin who comes from another machine has no say over this one's other files.
  const isLocal = host !== undefined && LOOPBACK.includes(host) && service.settings.server === undefined;
  return { isConfined: !isLocal, signal: c.req.raw.signal };
}

export const addingRoutes = [
  route("POST /catalog/preview", {
    isRepeatable: true,
    operation: "previewSource",
    summary: "Read a source, say what each of its agents wants, and change nothing",
    roles: ADMINS,
    maxBodyBytes,
    body: z.strictObject({
      source,
      text,
      as,
      slugs,
      ...apiChoice,
      path: z.string().min(1).optional().describe("Only the agent in this file."),
    }),
    response: previewed.extend({ api: z.object({ title: z.string(), operations: z.array(operation) }).optional() }),
    handle: ({ c, client, body: { path, ...asked } }) =>
      client.catalog.preview({ ...asked, agents: path ? [path] : undefined, ...describeSender(c) }),
  }),
  route("POST /catalog/add", {
    operation: "addAgents",
    summary: "Add or update agents as they were previewed. 409 if the source or their files have changed since",
    roles: ADMINS,
    maxBodyBytes,
    body: z.strictObject({
      source,
      text,
      as,
      slugs,
      ...apiChoice,
      agents: z.array(chosen).min(1).max(2000).describe("From the preview."),
      allow_wider: z.boolean().optional().describe("Agrees to updates that widen access."),
      overwrite: z.boolean().optional().describe("Agrees to updates that replace local edits."),
    }),
    response: previewed,
    handle({ c, client, body: { agents, allow_wider, overwrite, ...asked } }) {
      const request = { ...asked, agents: agents.map(({ path }) => path), ...describeSender(c) };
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
