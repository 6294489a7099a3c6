import { DeptError, getMessage } from "../../base/errors.ts";
import { formatSize, MAX_DOCUMENT_BYTES } from "../../base/input-limits.ts";
import { JsonCount, MAX_MESSAGE_VALUES } from "../../base/json-count.ts";
import { parseJsonOr } from "../../base/json-text.ts";
import type { Project } from "../../engine/project.ts";

const MAX_DEPTH = 200;
const TIMEOUT_MS = 30_000;
const STRING = String.raw`"(?:[^"\\\n]+|\\.)*"?`;
const COMMENT = new RegExp(String.raw`(${STRING})|//.*|/\*[^]*?(?:\*/|$)`, "g");
const LAST_COMMA = new RegExp(String.raw`(${STRING})|,(?=\s*[\]}])`, "g");

/** Editors allow comments and last commas, and a README may leave out the outer braces. Lines keep their numbers. */
function tidyJson(text: string): string | undefined {
  const bare = text
    .replaceAll("\u00a0", " ")
    .replace(COMMENT, (whole, string) => string ?? whole.replaceAll(/[^\n]/g, ""));
  const whole = /^\s*"[^"\n]*"\s*:\s*\{/.test(bare) ? `{${bare}}` : bare;
  return /^\s*[{[]/.test(whole) ? whole.replace(LAST_COMMA, "$1") : undefined;
}

/** At most so many: each value follows one of these marks. */
function countYamlValues(text: string): number {
  const marks = /[-:?]\s|[,[{]/g;
  let count = 0;
  while (count <= MAX_MESSAGE_VALUES && marks.test(text)) count++;
  return count;
}

function refuseExcess({ values, deepest }: Pick<JsonCount, "values" | "deepest">, label: string): void {
  if (values <= MAX_MESSAGE_VALUES && deepest <= MAX_DEPTH) return;
  const limits = `${MAX_MESSAGE_VALUES.toLocaleString("en")} values or ${MAX_DEPTH} levels`;
  throw new DeptError("too_large", `${label} has more than ${limits}.`, "Add a part of it.");
}

/**
 * Reads JSON or YAML that was written for another tool. Dept's own parser keeps every line's place, which for GitHub's
 * description takes six times as long and twice the memory. An error quotes none of the text, which may hold a key.
 */
export async function parseDocument(given: string, label: string): Promise<unknown> {
  // What is copied from a README may come with its fence.
  const text = /^\s*```/.test(given) ? given.replaceAll(/^```.*$/gm, "") : given;
  const isJson = /^\s*[{[]/.test(text);
  if (isJson) refuseExcess(new JsonCount().add(text), label);
  const strict = isJson ? parseJsonOr(text, undefined) : undefined;
  if (strict !== undefined) return strict;
  const json = /^\s*[{["/]/.test(text) ? tidyJson(text) : undefined;
  refuseExcess(json ? new JsonCount().add(json) : { values: countYamlValues(text), deepest: 0 }, label);
  const tidied = json && parseJsonOr(json, undefined);
  if (tidied !== undefined) return tidied;
  const { load, CORE_SCHEMA, mergeTag, YAMLException } = await import("js-yaml");
  try {
    const limits = { maxDepth: MAX_DEPTH, maxTotalMergeKeys: MAX_MESSAGE_VALUES };
    return load(json ?? text, { schema: CORE_SCHEMA.withTags(mergeTag), json: true, ...limits });
  } catch (error) {
    const { reason, mark } = error instanceof YAMLException ? error : { reason: getMessage(error), mark: undefined };
    const cause = `${label} is not valid ${json ? "JSON" : "YAML"}: ${reason.slice(0, 200)}.`;
    throw new DeptError("usage", cause, mark ? `Correct it at or just before line ${mark.line + 1}.` : "Correct it.");
  }
}

/** Under the network rules of any tool. */
export async function fetchText(project: Project, url: string, signal: AbortSignal): Promise<string> {
  const refusal = (cause: string): DeptError =>
    new DeptError("usage", `Nothing was read from ${url}: ${cause.replace(/\.$/, "")}.`, "Check the URL.");
  const headers = { accept: "application/json, application/yaml;q=0.9, */*;q=0.1", "a2a-version": "1.0" };
  const options = { isWrite: false, signal, timeoutMs: TIMEOUT_MS, maxBytes: MAX_DOCUMENT_BYTES };
  const answer = await project.egress(project.secrets()).send({ method: "GET", url, headers }, options);
  if (!answer.answered) throw refusal(answer.error);
  const { status, cut, body } = answer;
  if (status >= 300) throw refusal(`HTTP ${status}${status < 400 ? " (redirects are not followed)" : ""}`);
  if (cut) throw refusal(`the answer broke off, or is larger than ${formatSize(MAX_DOCUMENT_BYTES)}`);
  return body;
}
