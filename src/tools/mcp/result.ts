import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { excessOf } from "../../definitions/input-limits.ts";
import type { ToolResult } from "../../journal/events.ts";
import type { Secrets } from "../../policy/secrets.ts";

const MAX_TEXT_BYTES = 2 ** 20;

function noteOn(what: string, base64: string, mediaType = "of no stated type"): string {
  return `[${what} (${mediaType}, ${Buffer.byteLength(base64, "base64")} bytes), which is not text and is left out.]`;
}

/** A link is only named, and never followed. */
function textOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[A link to the resource ${block.name}: ${block.uri}]`;
  if (block.type !== "resource")
    return noteOn(block.type === "image" ? "An image" : "Audio", block.data, block.mimeType);
  const { resource } = block;
  const what = `The resource ${resource.uri}`;
  return "text" in resource ? `[${what}:]\n${resource.text}` : noteOn(what, resource.blob, resource.mimeType);
}

function jsonOf(value: unknown): string {
  const excess = excessOf(value);
  return excess ? `[The structured result ${excess}, and is left out.]` : JSON.stringify(value);
}

/** It is masked before it is cut, so no half of a secret is left. */
export function resultOf({ content, structuredContent, isError }: CallToolResult, secrets: Secrets): ToolResult {
  // Where there is text, it says the same as the structured result.
  const isSaid = structuredContent === undefined || content.some(({ type }) => type === "text");
  const whole = secrets.mask([...content.map(textOf), ...(isSaid ? [] : [jsonOf(structuredContent)])].join("\n"));
  const { read } = new TextEncoder().encodeInto(whole, new Uint8Array(Math.min(whole.length * 3, MAX_TEXT_BYTES)));
  const cut = `\n[The result is cut here: it is larger than ${MAX_TEXT_BYTES / 2 ** 20} MiB.]`;
  const text = read < whole.length ? whole.slice(0, read) + cut : whole;
  if (isError) return { ok: false, text: `The tool failed: ${text || "it gave no reason."}` };
  return { ok: true, text: text || "The tool gave an empty result." };
}
