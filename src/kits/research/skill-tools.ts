import { z } from "zod";
import { DeptError } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import { describeReadError, findOwnFolder, listFiles, readOwnFile } from "../../definitions/parse/own-folder.ts";
import type { Task } from "../../policy/task.ts";
import { joinParts, readDocument } from "../../tools/documents/converter.ts";
import { identifyFile } from "../../tools/documents/formats.ts";
import type { Equipment } from "../../tools/equipment.ts";
import { kitTool } from "../../tools/kit-tool.ts";
import type { Attempt } from "../../tools/tool.ts";
import { failed, succeeded } from "../../tools/tool.ts";
import { LOAD_SKILL } from "./declared.ts";
import { listSome, offset, renderPage } from "./results.ts";
import { readSkills, type Skill } from "./skills.ts";

const MAX_BYTES = 10 * 2 ** 20;
const MAX_LISTED = 100;

const input = z.object({
  name: z.string().describe("The skill's name."),
  file: z
    .string()
    .optional()
    .describe("A file that it refers to, by its path in the skill. Default: its instructions."),
  offset,
});

function renderInstructions(skill: Skill, files: string[]): string {
  const others = files.filter((file) => file !== skill.file);
  if (others.length === 0) return skill.body;
  const listed = listSome(others, MAX_LISTED).join(", ");
  return `${skill.body}\n\n[Its files, which load_skill can read and cannot run: ${listed}.]`;
}

async function load(task: Task, skill: Skill, args: z.infer<typeof input>, signal: AbortSignal): Promise<Attempt> {
  const { files } = listFiles(skill.path);
  const show = (text: string): Attempt =>
    succeeded(renderPage(task, task.run.secrets.mask(text), args.offset) || "[It is empty.]");
  if (args.file === undefined) return show(renderInstructions(skill, files));
  // What the model wrote only picks from the listing, and never becomes a path.
  const wanted = args.file.replaceAll("\\", "/").replace(/^\.\//, "").normalize();
  const file = files.find((one) => one.normalize() === wanted);
  if (file === undefined) return failed(`The skill has no such file. ${suggest(wanted, files)}`);
  try {
    const bytes = await readOwnFile(skill.path, file, MAX_BYTES);
    const identity = await identifyFile({ name: file }, bytes);
    if (identity.format === "image") return failed(`${file} is a picture, and only text can be read.`);
    if (identity.format === "unreadable") return failed(`${file} ${identity.why}.`);
    if (identity.format === "text") return show(identity.text);
    return show(joinParts(await readDocument(identity.format, bytes, signal)));
  } catch (error) {
    signal.throwIfAborted();
    return failed(`${file} ${describeReadError(error)}.`);
  }
}

async function loadSkills({ run, member }: Task, written: string): Promise<Skill[]> {
  try {
    return (await readSkills(findOwnFolder(run.host.dir, member.file, written))).skills;
  } catch (error) {
    if (error instanceof DeptError) return [];
    throw error;
  }
}

export async function equipSkills(task: Task, written: string): Promise<Equipment> {
  const skills = await loadSkills(task, written);
  const names = skills.map(({ name }) => name);
  const tool = kitTool(task, {
    declared: LOAD_SKILL,
    description: "Read the instructions of one of your skills, or a file that they refer to.",
    input,
    async act(args, signal) {
      const skill = skills.find(({ name }) => name === args.name.normalize());
      return skill ? load(task, skill, args, signal) : failed(`There is no such skill. ${suggest(args.name, names)}`);
    },
  });
  if (tool.hidden || skills.length === 0) return { tools: [{ ...tool, hidden: true }] };
  const list = skills.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  const lead =
    "You have these skills. When one fits the work, read it with load_skill before you start, and follow it.";
  return { tools: [tool], instructions: task.run.secrets.mask(`${lead}\n${list}`) };
}
