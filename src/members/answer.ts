import { excessIn } from "../definitions/json-count.ts";
import { compileSchema } from "../definitions/json-schema.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";

const OPEN = "<final_answer>";
const CLOSE = "</final_answer>";

/** The bare pair within a line, as the instructions write it. */
const MENTION = new RegExp(String.raw`(?<=[^\n])${OPEN}${CLOSE}`, "g");

/** The last block. One that is empty or never closed counts only if it starts a line, since prose may mention the tags. */
export function finalBlock(reply: string): string | undefined {
  const text = reply.replace(MENTION, " ");
  const close = text.lastIndexOf(CLOSE);
  const open = text.lastIndexOf(OPEN);
  if (open > close && (open === 0 || text[open - 1] === "\n")) return text.slice(open + OPEN.length).trim();
  const start = close === -1 ? -1 : text.lastIndexOf(OPEN, close);
  return start === -1 ? undefined : text.slice(start + OPEN.length, close).trim();
}

export function answerIn(text: string): string {
  return finalBlock(text) ?? text;
}

export function outputText(output: unknown): string {
  return typeof output === "string" ? output : output == null ? "" : JSON.stringify(output);
}

function unfenced(text: string): string {
  const [open, close] = [text.indexOf("```"), text.lastIndexOf("```")];
  const isFenced = open < close && !/^\s*["[{]/.test(text);
  return isFenced ? text.slice(open + 3, close).replace(/^json/i, "") : text;
}

export async function parseOutput(text: string, schema: JsonSchema): Promise<{ value: unknown } | { fault: string }> {
  const json = unfenced(text);
  const excess = excessIn(json);
  if (excess) return { fault: `it ${excess}` };
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    return { fault: "it is not JSON" };
  }
  const fault = (await compileSchema(schema))(value);
  return fault ? { fault } : { value };
}
