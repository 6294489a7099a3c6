import { existsSync } from "node:fs";
import { join } from "node:path";
import { DeptError, type Problem, refuse, refuseErrors } from "../base/errors.ts";
import { isRecord, MAX_FILE_BYTES } from "../base/input-limits.ts";
import { listDepartmentsWith } from "../definitions/catalog.ts";
import { listTeamProblems } from "../definitions/compile/pin.ts";
import { listCallees } from "../definitions/compile/team.ts";
import type { FileKind } from "../definitions/parse/discover.ts";
import { parseSource } from "../definitions/parse/read-source.ts";
import { departmentSchema } from "../definitions/schemas/department.ts";
import { triggerSchema } from "../definitions/schemas/trigger.ts";
import { Project } from "../engine/project.ts";
import type { Worker } from "../engine/worker.ts";
import { agentSchema } from "../kits/index.ts";
import { buildSystemPrompt } from "../teams/instructions.ts";
import { findMentions, mendMention } from "./aliases/mentions.ts";
import { checkProject, checkTriggerNeeds } from "./check.ts";
import {
  changedOnDisk,
  type DefinitionFile,
  findDefinition,
  readDefinition,
  writeDefinition,
} from "./definition-file.ts";
import { forgetAgents } from "./importing/forget.ts";
import { refuseReservedChanges } from "./reserved.ts";
import { refuseReservedTrigger } from "./reserved-triggers.ts";
import { orderKeysLike } from "./rewrite/pairing.ts";
import type { Renaming } from "./rewrite/renames.ts";

const SCHEMAS = { agent: agentSchema, department: departmentSchema, trigger: triggerSchema };

/** A definition as an editor sends it. */
export interface Edit {
  definition: Record<string, unknown>;
  renamed?: Renaming[];
}

/** What `dept check` would say of a definition, were it saved. */
export type Examined = Awaited<ReturnType<typeof examine>>;

/** An app's working directory is no place for a project's files. */
export const getDir = ({ project }: Worker): string =>
  project.catalog.dir ??
  refuse("This project is defined in a program, and has no files.", "Change it in that program.");

/** An agent's change can break a department that uses it. */
function findDepartmentProblems({ catalog }: Project, { slug, kind }: DefinitionFile): Problem[] {
  const files = kind === "agent" ? listDepartmentsWith(catalog, slug).map(({ file }) => file) : [];
  return catalog.problems.filter(({ file, severity }) => severity === "error" && files.includes(file));
}

async function checkTeam(worker: Worker, project: Project, draft: DefinitionFile) {
  const peers = await worker.findPeers(draft.slug);
  const { problems, teams } = await checkProject(project, draft.slug, peers);
  const team = teams[0] && (await project.loadTeam(draft.slug, peers)).team;
  const callers = [...(team?.members.values() ?? [])].filter((member) => listCallees(member).length > 0);
  return {
    problems: [...problems, ...findDepartmentProblems(project, draft)],
    /** Null while there are errors. */
    report: teams[0] ?? null,
    /** By alias, the whole system prompt of each member that can call others. */
    prompts: Object.fromEntries(team ? callers.map((member) => [member.alias, buildSystemPrompt(team, member)]) : []),
  };
}

async function checkTrigger(worker: Worker, project: Project, { slug, file }: DefinitionFile) {
  const { catalog } = project;
  const run = catalog.triggers.get(slug)?.value.run;
  const peers = run === undefined ? undefined : await worker.findPeers(run);
  const isSound =
    run !== undefined && listTeamProblems(catalog, run, peers).every(({ severity }) => severity !== "error");
  const needs = isSound ? checkTriggerNeeds(catalog, await project.loadTeam(run, peers)) : [];
  const problems = [...catalog.problems, ...needs].filter((problem) => problem.file === file);
  return { problems, report: null, prompts: {} as Record<string, string> };
}

async function examine(worker: Worker, draft: DefinitionFile) {
  const { slug: name, kind, file, version, text } = draft;
  // The stored secrets come with the worker's variables.
  await worker.refresh();
  const project = await Project.load({ dir: getDir(worker), env: worker.project.catalog.env }, draft);
  const source = await parseSource(file, text).catch(() => undefined);
  return {
    name,
    kind,
    file,
    /** Identifies the file's contents on disk. Null while there is no file. */
    version,
    text,
    /** The file's keys, as written. Null when it does not parse. */
    definition: isRecord(source?.value) ? source.value : null,
    ...(await (kind === "trigger" ? checkTrigger : checkTeam)(worker, project, draft)),
  };
}

async function applyEdit(worker: Worker, onDisk: DefinitionFile, edit: Edit): Promise<DefinitionFile> {
  const { kind, file, version } = onDisk;
  const { rewriteFile } = await import("./rewrite/text.ts");
  const schema = SCHEMAS[kind];
  // Parsing gives the manual's order, which decides where a new key goes.
  const value = orderKeysLike(schema.safeParse(edit.definition).data, edit.definition);
  const hasSchema = version === null && existsSync(join(getDir(worker), ".schemas", `${kind}.json`));
  const header = hasSchema ? `# yaml-language-server: $schema=../.schemas/${kind}.json\n` : "";
  const text = header + (await rewriteFile(file, onDisk.text, value, edit.renamed));
  if (Buffer.byteLength(text) <= MAX_FILE_BYTES) return { ...onDisk, text };
  throw new DeptError("too_large", `${file} would be larger than ${MAX_FILE_BYTES / 1024} KiB.`, "Shorten it.");
}

export async function examineSaved(worker: Worker, kind: FileKind, slug: string): Promise<Examined> {
  return examine(worker, await findDefinition(getDir(worker), kind, slug));
}

/** Throws if the rules on who may decide keep this text from being written through the API. */
export async function refuseReserved(worker: Worker, draft: DefinitionFile, editors: string[]): Promise<void> {
  const { catalog } = worker.project;
  await (draft.kind === "trigger"
    ? refuseReservedTrigger(catalog, draft, editors)
    : refuseReservedChanges(catalog, [draft]));
}

/** The words of a refusal that a request would meet, or null. */
export function describeRefusal(check: Promise<unknown>): Promise<string | null> {
  return check.then(
    () => null,
    (error) => (error instanceof DeptError && error.code === "forbidden" ? error.message : Promise.reject(error)),
  );
}

/** What a save would write, over what, and what else it would touch. */
export async function examineDraft(worker: Worker, kind: FileKind, slug: string, edit: Edit, editors: string[]) {
  const onDisk = await readDefinition(getDir(worker), kind, slug);
  const draft = await applyEdit(worker, onDisk, edit);
  const examined = await examine(worker, draft);
  const mentions = await findMentions(worker.project.catalog, onDisk, edit.renamed);
  return {
    ...examined,
    before: onDisk.text,
    mentions: mentions.map(({ mention }) => mention),
    refusal: await describeRefusal(refuseReserved(worker, draft, editors)),
  };
}

export type Checked = Awaited<ReturnType<typeof examineDraft>>;

/** `version` is that of the file that the edit started from. A definition with errors of its own is not saved. */
export async function saveDraft(
  worker: Worker,
  kind: FileKind,
  slug: string,
  edit: Edit,
  version: string | null,
  editors: string[],
) {
  const dir = getDir(worker);
  const onDisk = await readDefinition(dir, kind, slug);
  if (onDisk.version !== version) throw changedOnDisk(onDisk.file, version);
  const draft = await applyEdit(worker, onDisk, edit);
  const examined = await examine(worker, draft);
  refuseErrors(examined.problems.filter(({ file }) => file === onDisk.file));
  await refuseReserved(worker, draft, editors);
  const found = await findMentions(worker.project.catalog, onDisk, edit.renamed);
  // An earlier team of this name may have been removed.
  if (version === null && kind !== "trigger") await forgetAgents(worker.project.host, worker, [slug]);
  // The file is not read again: the version of a later change would let the next save overwrite it.
  const saved = { ...examined, version: writeDefinition(dir, onDisk, draft.text) };
  return { ...saved, ...(found.length > 0 && { mentions: found.map((one) => mendMention(dir, one)) }) };
}
