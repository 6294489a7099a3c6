import { type Client, ProtocolError, type RequestOptions } from "@modelcontextprotocol/client";
import { z } from "zod";
import { findExcess, isRecord } from "../../base/input-limits.ts";
import type { JsonSchema } from "../../definitions/schemas/common.ts";
import type { Secrets } from "../../net/secrets.ts";
import { McpFault } from "./link.ts";

const MAX_PAGES = 100;
const MAX_TOOLS = 1000;
const MAX_TOOL_BYTES = 128 * 1024;
const NAME = /^[^\p{C}]{1,128}$/u;
const MARK = "x-mcp-header";
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES: unknown[] = ["string", "integer", "boolean"];
/** Keywords that hold values, in which a key named as the mark is no mark. */
const VALUES = ["const", "default", "enum", "examples"];

/** All that Dept takes from a server about a tool. */
export interface Listed {
  name: string;
  description?: string;
  schema: JsonSchema;
  hints: Partial<Record<"readOnlyHint" | "destructiveHint" | "openWorldHint", unknown>>;
}

/** By name. A string says why that tool cannot be offered. */
export type ToolListing = Map<string, Listed | string>;

// Looser than the SDK's, under which one malformed tool would hide all the others.
const page = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

/** The marked schemas. One that cannot be reached through `properties` alone is given as undefined. */
function* listMarkedSchemas(schema: unknown, isReachable: boolean): Iterable<JsonSchema | undefined> {
  if (typeof schema !== "object" || schema === null) return;
  for (const [key, inner] of Object.entries(schema)) {
    if (key === MARK) yield isReachable ? (schema as JsonSchema) : undefined;
    else if (key === "properties" && isRecord(inner)) {
      for (const property of Object.values(inner)) yield* listMarkedSchemas(property, isReachable);
    } else if (!VALUES.includes(key)) yield* listMarkedSchemas(inner, false);
  }
}

/** Since 2026 a schema can ask for arguments to be copied into headers. The SDK copies none if one mark is unsound. */
function hasUnsoundMark(schema: JsonSchema): boolean {
  const names = [...listMarkedSchemas(schema, true)].map((marked) => {
    const name = HEADER_TYPES.includes(marked?.type) && marked?.[MARK];
    return typeof name === "string" && HEADER_NAME.test(name) && name.toLowerCase();
  });
  return names.includes(false) || new Set(names).size < names.length;
}

function readTool(client: Client, name: string, given: Record<string, unknown>, secrets: Secrets): Listed | string {
  const { description, inputSchema: schema = {}, annotations, execution } = given;
  if (!isRecord(schema) || (schema.type ?? "object") !== "object") return "its schema is not that of an object";
  const excess = findExcess(schema);
  if (excess) return `its schema ${excess}`;
  const sendsHeaders = client.getProtocolEra() === "modern" && client.transport?.hasPerRequestStream;
  if (sendsHeaders && hasUnsoundMark(schema)) return "its schema has an x-mcp-header that is not valid";
  if (isRecord(execution) && execution.taskSupport === "required" && client.getServerCapabilities()?.tasks) {
    return "it can be called only as an MCP task, which Dept does not do";
  }
  const shown = { description: typeof description === "string" ? description : undefined, schema };
  const json = JSON.stringify(shown, (_key, value) => (typeof value === "string" ? secrets.mask(value) : value));
  if (Buffer.byteLength(json) > MAX_TOOL_BYTES) return `its definition is larger than ${MAX_TOOL_BYTES / 1024} KiB`;
  const { readOnlyHint, destructiveHint, openWorldHint } = isRecord(annotations) ? annotations : {};
  return { ...JSON.parse(json), name, hints: { readOnlyHint, destructiveHint, openWorldHint } };
}

/** An empty cursor is one like any other. Some servers mean the end by it, and refuse it when it comes back. */
function fetchPage(client: Client, cursor: string | undefined, options: RequestOptions): Promise<z.infer<typeof page>> {
  return client.request({ method: "tools/list", params: { cursor } }, page, options).catch((error) => {
    if (cursor === "" && error instanceof ProtocolError && !(error.data instanceof McpFault)) return { tools: [] };
    throw error;
  });
}

export async function fetchListing(client: Client, options: RequestOptions, secrets: Secrets): Promise<ToolListing> {
  const listing: ToolListing = new Map();
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const { tools, nextCursor } = await fetchPage(client, cursor, options);
    const known = listing.size;
    for (const tool of tools) {
      if (!isRecord(tool) || typeof tool.name !== "string" || !NAME.test(tool.name)) continue;
      const earlier = listing.get(tool.name);
      const read = readTool(client, tool.name, tool, secrets);
      const isSame = earlier === undefined || JSON.stringify(earlier) === JSON.stringify(read);
      listing.set(tool.name, isSame ? read : "it is listed twice, in different ways");
      if (listing.size > MAX_TOOLS) throw new McpFault(`lists more than ${MAX_TOOLS} tools`);
    }
    // Others start again from the first page.
    const isRepeat = cursor === "" && listing.size === known && (tools.length > 0 || nextCursor === "");
    if (typeof nextCursor !== "string" || isRepeat) return listing;
    cursor = nextCursor;
  }
  throw new McpFault(`lists its tools on more than ${MAX_PAGES} pages`);
}
