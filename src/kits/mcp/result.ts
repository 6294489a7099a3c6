import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { findExcess } from "../../base/input-limits.ts";
import type { ToolResult } from "../../journal/events.ts";
import type { Secrets } from "../../net/secrets.ts";

function describeBinary(what: string, base64: string, mediaType = "of no stated type"): string {
  return `[${what} (${mediaType}, ${Buffer.byteLength(base64, "base64")} bytes), which is not text and is left out.]`;
}

/** A link is only named, and never followed. */
function renderBlock(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[A link to the resource ${block.name}: ${block.uri}]`;
  if (block.type !== "resource")
    return describeBinary(block.type === "image" ? "An image" : "Audio", block.data, block.mimeType);
  const { resource } = block;
  const what = `The resource ${resource.uri}`;
  return "text" in resource ? `[${what}:]\n${resource.text}` : describeBinary(what, resource.blob, resource.mimeType);
}

export function toToolResult({ content, structuredContent, isError }: CallToolResult, secrets: Secrets): ToolResult {
  // Where there is text, it says the same as the structured result.
  const isSaid = structuredContent === undefined || content.some(({ type }) => type === "text");
  const excess = isSaid ? undefined : findExcess(structuredContent);
  const parts = content.map(renderBlock);
  if (excess) parts.push(`[The structured result ${excess}, and is left out.]`);
  else if (!isSaid) parts.push(JSON.stringify(structuredContent));
  const text = secrets.mask(parts.join("\n"));
  if (isError) return { ok: false, text: `The tool failed: ${text || "it gave no reason."}` };
  const lost = excess && `the structured result ${excess}`;
  return { ok: true, text: text || "The tool gave an empty result.", lost };
}
