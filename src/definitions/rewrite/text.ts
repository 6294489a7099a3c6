import { extname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { DeptError } from "../errors.ts";
import { isRecord } from "../input-limits.ts";
import { FRONT_MATTER, parseSource } from "../read-source.ts";
import { yamlFor } from "./yaml.ts";

type Definition = Record<string, unknown>;

/** Keys keep the places that they have in `before`. */
function inOrderOf(before: unknown, after: unknown): unknown {
  if (Array.isArray(before) && Array.isArray(after)) return after.map((item, at) => inOrderOf(before[at], item));
  if (!isRecord(before) || !isRecord(after)) return after;
  const keys = Object.keys({ ...before, ...after }).filter((key) => Object.hasOwn(after, key));
  return Object.fromEntries(keys.map((key) => [key, inOrderOf(before[key], after[key])]));
}

function* markdownFor({ system_prompt = "", ...settings }: Definition, text: string): Iterable<string> {
  const [whole = "", frontMatter = ""] = FRONT_MATTER.exec(text) ?? [];
  const rest = text.slice(whole.length);
  const body = rest.trim() === system_prompt ? rest : `${/^\n*/.exec(rest)?.[0]}${system_prompt}\n`;
  for (const yaml of yamlFor(settings, frontMatter.replace(/^\s*---.*\n/, ""))) yield `---\n${yaml}---\n${body}`;
}

async function textsFor(file: string, value: Definition, text: string, before: unknown): Promise<Iterable<string>> {
  const extension = extname(file).toLowerCase();
  if (extension === ".md") return markdownFor(value, text);
  if (extension === ".json")
    return [`${JSON.stringify(inOrderOf(before, value), null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`];
  if (extension !== ".toml") return yamlFor(value, text);
  const { patch } = await import("@decimalturn/toml-patch");
  try {
    return [patch(text, inOrderOf(before, value))];
  } catch {
    return [];
  }
}

/**
 * The file's text with `value` as its contents, and its comments and order kept. It is read back before it is given,
 * so no edit can come out as something else. `text` is empty for a new file.
 */
export async function rewritten(file: string, text: string, given: Definition): Promise<string> {
  const contentsOf = (source: string): Promise<unknown> =>
    parseSource(file, source).then(
      ({ value }) => JSON.parse(JSON.stringify(value ?? null)),
      () => undefined,
    );
  const isMarkdown = extname(file).toLowerCase() === ".md" && typeof given.system_prompt === "string";
  const value = isMarkdown ? { ...given, system_prompt: String(given.system_prompt).trim() } : given;
  const before = await contentsOf(text);
  if (isDeepStrictEqual(before, value)) return text;
  for (const candidate of before === undefined ? [] : await textsFor(file, value, text, before)) {
    if (isDeepStrictEqual(await contentsOf(candidate), value)) return candidate;
  }
  throw new DeptError("usage", `This change cannot be written into ${file} as it stands.\nMake it in the file itself.`);
}
