import { join } from "node:path";
import { DeptError, type Problem } from "../../base/errors.ts";
import { MAX_FILE_BYTES } from "../../base/input-limits.ts";
import { type FrontMatter, parseFrontMatter } from "../../definitions/parse/front-matter.ts";
import {
  describeReadError,
  IS_A_LINK,
  listVisibleEntries,
  type OwnFolder,
  readOwnText,
} from "../../definitions/parse/own-folder.ts";
import { SyntaxProblem } from "../../definitions/parse/source.ts";

const MAX_SKILLS = 200;
const MAX_DEPTH = 6;
const MAX_DESCRIPTION = 1024;
const SPEC_NAME = /^(?=.{1,64}$)[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*$/u;

/** A folder in the Agent Skills format. */
export interface Skill {
  /** Its folder's name, which no other skill can share. */
  name: string;
  /** On one line. */
  description: string;
  body: string;
  path: string;
  /** SKILL.md, in the letter case that it has. */
  file: string;
}

type Note = (severity: Problem["severity"], line: number, message: string, remedy: string) => void;

function describe({ data, body, lineOf }: FrontMatter, folder: string, note: Note): string {
  const description = typeof data.description === "string" ? data.description.replace(/\s+/g, " ").trim() : "";
  if (!description) {
    const remedy = "Add description: with text that says what it does and when to use it.";
    throw new SyntaxProblem(lineOf("description"), "The skill has no description.", remedy);
  }
  if (String(data.name).normalize() !== folder) {
    const message = `The skill's name is ${data.name ? "not that of its folder" : "missing"}, so it is called "${folder}".`;
    note("warning", lineOf("name"), message, `Write name: ${folder}, or rename the folder.`);
  } else if (!SPEC_NAME.test(folder)) {
    const remedy = "Use up to 64 lowercase letters and digits, with single hyphens between them.";
    note("warning", lineOf("name"), `"${folder}" is not a name that the Agent Skills format allows.`, remedy);
  }
  if (description.length > MAX_DESCRIPTION) {
    const message = `The description is cut at ${MAX_DESCRIPTION} characters.`;
    note("warning", lineOf("description"), message, "Move the rest to the instructions.");
  }
  if (!body) note("warning", 1, "The skill has no instructions.", "Write them after the front matter.");
  return description.slice(0, MAX_DESCRIPTION).toWellFormed();
}

function suggestRepair(error: unknown): string {
  if (!(error instanceof DeptError)) return "Check its permissions.";
  if (error.code === "too_large") return "Move the details to other files in the skill's folder, and name them in it.";
  return error.message === IS_A_LINK ? "Copy the file here." : "Replace it with a plain file of UTF-8 text.";
}

async function readSkill(place: Pick<Skill, "name" | "path" | "file">, note: Note): Promise<Skill | undefined> {
  try {
    const parsed = parseFrontMatter(await readOwnText(place.path, place.file, MAX_FILE_BYTES));
    if (parsed) return { ...place, description: describe(parsed, place.name, note), body: parsed.body };
    const remedy = "Put its name and description between two lines of --- at the top.";
    note("error", 1, "The file has no front matter.", remedy);
  } catch (error) {
    if (error instanceof SyntaxProblem) note("error", error.line, error.message, error.remedy);
    else note("error", 1, `The file ${describeReadError(error)}.`, suggestRepair(error));
  }
  return undefined;
}

/** A skill that cannot be read is left out with a problem, and hides no other. */
export async function readSkills(folder: OwnFolder): Promise<{ skills: Skill[]; problems: Problem[] }> {
  const skills: Skill[] = [];
  const problems: Problem[] = [];
  const noteOn =
    (...steps: string[]): Note =>
    (severity, line, message, remedy) =>
      problems.push({ severity, file: [folder.label, ...steps].join("/"), line, message, remedy });
  const entriesOf = (...steps: string[]): ReturnType<typeof listVisibleEntries> => {
    try {
      return listVisibleEntries(join(folder.path, ...steps));
    } catch (error) {
      noteOn(...steps)("error", 1, `The folder ${describeReadError(error)}.`, "Check its permissions.");
      return [];
    }
  };
  let count = 0;
  // Breadth first, so that of two skills with one name the nearer is kept.
  const queue: string[][] = [[]];
  for (const steps of queue) {
    const entries = entriesOf(...steps);
    const file = entries.find((entry) => /^skill\.md$/i.test(entry.name))?.name;
    const name = steps.at(-1)?.normalize();
    if (file && name) {
      const note = noteOn(...steps, file);
      if (++count > MAX_SKILLS) {
        note("error", 1, `The folder holds more than ${MAX_SKILLS} skills.`, "Share them out among several agents.");
        break;
      }
      if (skills.some((skill) => skill.name === name)) {
        note("warning", 1, `Another skill is called "${name}", so this one is left out.`, "Rename its folder.");
        continue;
      }
      const skill = await readSkill({ name, path: join(folder.path, ...steps), file }, note);
      if (skill) skills.push(skill);
      continue;
    }
    if (file)
      noteOn(file)("warning", 1, "This skill has no folder of its own, so it is left out.", "Move it into one.");
    for (const entry of entries) {
      const note = noteOn(...steps, entry.name);
      if (entry.isSymbolicLink()) note("warning", 1, `This ${IS_A_LINK}.`, "Copy the skill here.");
      else if (!entry.isDirectory()) continue;
      else if (steps.length < MAX_DEPTH) queue.push([...steps, entry.name]);
      else
        note(
          "warning",
          1,
          `Skills are looked for only ${MAX_DEPTH} folders deep.`,
          "Move any that it holds further up.",
        );
    }
  }
  return { skills, problems };
}
