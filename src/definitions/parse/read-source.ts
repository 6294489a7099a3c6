import { createReadStream, readFileSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import { DeptError, type Problem } from "../../base/errors.ts";
import { findExcess, isRecord, MAX_FILE_BYTES } from "../../base/input-limits.ts";
import { readText } from "../../base/read-text.ts";
import { fileError, type Source, SyntaxProblem } from "./source.ts";
import { findPasteMistake } from "./typos.ts";

export const DATA_EXTENSIONS = [".yaml", ".yml", ".json", ".toml"];

export const FRONT_MATTER = /^(\s*---[ \t]*\n(?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;

async function parseMarkdown(file: string, text: string): Promise<Source> {
  const [whole, frontMatter] = FRONT_MATTER.exec(text) ?? [];
  if (whole === undefined || frontMatter === undefined) {
    const remedy = "Put the settings between two lines of --- at the top, and the system prompt after them.";
    throw new SyntaxProblem(1, "The file has no front matter.", remedy);
  }
  const source = (await import("./yaml.ts")).parseYaml(file, frontMatter, "YAML");
  const settings = source.value ?? {};
  const body = text.slice(whole.length).trim();
  if (!isRecord(settings) || !body) return source;
  if ("system_prompt" in settings) {
    const remedy = "Remove the key: the text after the front matter is the system prompt.";
    throw new SyntaxProblem(source.lineOf(["system_prompt"]), "The system prompt is given twice.", remedy);
  }
  return { ...source, value: { ...settings, system_prompt: body } };
}

export async function parseSource(file: string, text: string): Promise<Source> {
  const extension = extname(file).toLowerCase();
  if (extension === ".md") return parseMarkdown(file, text);
  if (extension === ".toml") return (await import("./toml.ts")).parseToml(file, text);
  return (await import("./yaml.ts")).parseYaml(file, text, extension === ".json" ? "JSON" : "YAML");
}

/** A stream for each of a thousand files would take longer than all their checks. */
export function readSmallFile(path: string, maxBytes = MAX_FILE_BYTES): Promise<string> {
  async function* chunks(): AsyncIterable<Uint8Array> {
    const stats = statSync(path);
    if (stats.isFile() && stats.size <= maxBytes) yield readFileSync(path);
    else yield* createReadStream(path);
  }
  return readText(chunks(), "The file", maxBytes);
}

/** Reads a file of any supported format. A file that cannot be read adds a problem and gives nothing. */
export async function readSource(
  dir: string,
  file: string,
  problems: Problem[],
  unsaved?: string,
  maxBytes?: number,
): Promise<Source | undefined> {
  let text = "";
  try {
    text = unsaved ?? (await readSmallFile(join(dir, file), maxBytes));
    const source = await parseSource(file, text);
    const excess = findExcess(source.value);
    if (excess) throw new SyntaxProblem(1, `The file ${excess}.`, "Simplify it.");
    return source;
  } catch (error) {
    if (error instanceof SyntaxProblem) {
      const remedy = findPasteMistake(text.split("\n")[error.line - 1] ?? "") ?? error.remedy;
      problems.push({ ...fileError(file, error.message, remedy), line: error.line });
    } else if (error instanceof DeptError) problems.push(fileError(file, error.summary, error.remedy ?? ""));
    else throw error;
    return undefined;
  }
}
