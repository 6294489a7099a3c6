import { extname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { refuse } from "../../base/errors.ts";
import { decodeStrictly, normalizeLineEnds } from "../../base/read-text.ts";
import { FRONT_MATTER, parseSource } from "../../definitions/parse/read-source.ts";
import { applyRenaming, type Renaming } from "./renames.ts";
import { editToml } from "./toml.ts";
import { editYaml } from "./yaml.ts";

type Definition = Record<string, unknown>;

/** The prompt is the body, unless the file has it as a key or it is not one that a body could give. */
function editMarkdown(value: Definition, text: string): string {
  const [whole = "", head = ""] = FRONT_MATTER.exec(text) ?? [];
  const [opening = ""] = /^\s*---.*\n/.exec(head) ?? [];
  const { system_prompt: prompt, ...settings } = value;
  const rest = text.slice(whole.length);
  const isBody = typeof prompt === "string" && prompt !== "" && !/^system_prompt:/m.test(head);
  const frontMatter = editYaml(isBody ? settings : value, head.slice(opening.length));
  const body = isBody ? prompt : "";
  const fence = whole.slice(head.length).replace(/\n?$/, "\n");
  const changed = rest.trim() ? rest.replace(rest.trim(), () => body) : rest + (body && `${body}\n`);
  return opening + frontMatter + fence + changed;
}

function editText(extension: string, value: Definition, text: string, before: unknown): string {
  if (extension === ".md") return editMarkdown(value, text);
  if (extension === ".toml") return editToml(value, text, before as Definition);
  return editYaml(value, text, extension === ".json");
}

/** What the loader would get from a file with this text, as JSON can say it. Undefined if it is unreadable. */
async function readBack(file: string, text: string): Promise<unknown> {
  const read = decodeStrictly(Buffer.from(text));
  const source = read === undefined ? undefined : await parseSource(file, read).catch(() => undefined);
  return source && JSON.parse(JSON.stringify(source.value ?? null));
}

/**
 * The file's text with `given` as its contents, and its comments and order kept. It is read back before it is given,
 * so no edit can come out as something else. `text` is empty for a new file. Each of `renamed` is written first and by
 * itself, so that an item keeps its comments however else it has been changed or moved.
 */
export async function rewriteFile(
  file: string,
  text: string,
  given: Definition,
  renamed: Renaming[] = [],
): Promise<string> {
  const extension = extname(file).toLowerCase();
  const before = await readBack(file, text);
  if (isDeepStrictEqual(before, given)) return text;
  const [first, ...rest] = renamed;
  if (first && before) {
    return rewriteFile(file, await rewriteFile(file, text, applyRenaming(before as Definition, first)), given, rest);
  }
  if (before === undefined) refuse(`${file} cannot be read as it stands.`, "Correct it in the file itself.");
  const { system_prompt: prompt } = given;
  const isTrimmed = extension === ".md" && typeof prompt === "string";
  const value = isTrimmed ? { ...given, system_prompt: normalizeLineEnds(prompt.trim()) } : given;
  const changed = editText(extension, value, text, before);
  if (isDeepStrictEqual(await readBack(file, changed), value)) return changed;
  return refuse(`This change cannot be written into ${file} as it stands.`, "Make it in the file itself.");
}
