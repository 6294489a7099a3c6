import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { quoteLongNumbers } from "../../base/exact-numbers.ts";
import { findExcess, isRecord } from "../../base/input-limits.ts";
import { hasTooManyValues } from "../../base/json-count.ts";
import { parseJsonOr } from "../../base/json-text.ts";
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

/**
 * Whether the content already says all that the structured result does, so that a model need not read it twice. The
 * protocol asks for it as JSON text. The SDKs also wrap a text, or a list with a block for each item, under one key.
 */
function isRepeated(structured: unknown, content: ContentBlock[]): boolean {
  const texts = content.flatMap((block) => (block.type === "text" ? block.text : []));
  const parsed = texts.map((text) => (hasTooManyValues(text) ? text : parseJsonOr(quoteLongNumbers(text), text)));
  const inner = isRecord(structured) ? Object.values(structured) : [];
  const forms = inner.length === 1 ? [structured, ...inner] : [structured];
  const said = [...texts, ...parsed, ...(content.length > 0 ? [texts, parsed, content] : [])];
  try {
    return forms.some((form) => said.some((one) => isDeepStrictEqual(form, one)));
  } catch {
    // Both are nested too deeply to compare.
    return false;
  }
}

/** A tool step reads fields, so it is given the structured result alone where there is one. */
export function toToolResult(given: CallToolResult, secrets: Secrets, isForStep: boolean): ToolResult {
  const { structuredContent, isError } = given;
  const content = isForStep && structuredContent !== undefined && !isError ? [] : given.content;
  const isSaid = structuredContent === undefined || isRepeated(structuredContent, content);
  const excess = isSaid ? undefined : findExcess(structuredContent);
  const parts = content.map(renderBlock);
  if (excess) parts.push(`[The structured result ${excess}, and is left out.]`);
  else if (!isSaid) parts.push(JSON.stringify(structuredContent));
  const text = secrets.mask(parts.join("\n"));
  if (isError) return { ok: false, text: `The tool failed: ${text || "it gave no reason."}` };
  const lost = excess && `the structured result ${excess}`;
  return { ok: true, text: text || "The tool gave an empty result.", lost };
}
