import type { Catalog } from "../../definitions/catalog.ts";
import { collectRestrictions } from "../../definitions/compile/compile-team.ts";
import type { Member } from "../../definitions/compile/team.ts";
import { listTools } from "../../definitions/kit.ts";
import { changesOutside, type GatedTool, getSummedArgument, isAmong } from "../../definitions/tool-traits.ts";
import type { Task, TaskView } from "../task.ts";
import { makesRealWrites } from "../trial.ts";
import type { Intent } from "./intent.ts";
import { wholeTaskTool } from "./whole-task.ts";

/** A run keeps the files that it started with, but gates only tighten: it must pass those of today's files too. */
export interface Versions<Of extends TaskView = Task> {
  /** The intent under the run's own files, then under today's. */
  all: [Intent<Of>, ...Intent<Of>[]];
  /** Why today's gates for this write cannot be known. A person then decides. */
  unreadable?: string;
}

function findBrokenFile({ project, files, problems }: Catalog, names: string[]): string | undefined {
  const used = [project.file, ...names.map((name) => files.get(name)?.file)];
  return problems.find(({ severity, file }) => severity === "error" && used.includes(file))?.file;
}

/** The call is made as it was pinned, so only what restricts it is taken from today's tool. */
function withGates(pinned: GatedTool, today: GatedTool): GatedTool {
  // `workspace.approval` is about shared folders, and this call changes only the member's own files.
  if (pinned.isContained && today.isContained === false && today.effect === "idempotent") return pinned;
  const { approval, max_amount, requires, repeatable, skip_rails } = today;
  const destructiveHint = pinned.annotations?.destructiveHint || today.annotations?.destructiveHint;
  const annotations = { ...pinned.annotations, destructiveHint };
  return { ...pinned, approval, max_amount, requires, repeatable, skip_rails, annotations, rule: today.rule };
}

/** A member as today's files have it. */
interface CurrentMember {
  member: Member;
  file: string;
  tools: GatedTool[];
  wholeTask: GatedTool;
}

function compileCurrent(catalog: Catalog, member: Member, teamName: string): CurrentMember | undefined {
  const agent = catalog.agents.get(member.slug);
  const department = catalog.departments.get(teamName);
  const terms = department?.value.members.find(({ alias }) => alias === member.terms.alias);
  if (!agent || (department && !terms)) return undefined;
  return {
    member: { ...member, ...collectRestrictions(member.slug, agent, terms ?? {}, teamName, department) },
    file: agent.file,
    tools: listTools({ agent: agent.value, slug: member.slug, kits: catalog.kits }, catalog.project.value),
    wholeTask: wholeTaskTool(agent.value),
  };
}

/** A reload makes a new catalog, so nothing in here goes stale. */
const compiled = new WeakMap<Catalog, WeakMap<Member, CurrentMember | undefined>>();

function findCurrent(catalog: Catalog, member: Member, teamName: string): CurrentMember | undefined {
  const members = compiled.get(catalog) ?? new WeakMap();
  compiled.set(catalog, members);
  if (!members.has(member)) members.set(member, compileCurrent(catalog, member, teamName));
  return members.get(member);
}

export function findVersions<Of extends TaskView>(intent: Intent<Of>): Versions<Of> {
  const { task, call, tool } = intent;
  const { run, member } = task;
  const catalog = run.currentFiles();
  const teamName = member.department ?? run.team.name;
  // A process may drive a run of a team that it has no files for.
  if (!makesRealWrites(run.state) || !catalog.files.has(teamName)) return { all: [intent] };

  const broken = findBrokenFile(catalog, [teamName, member.slug]);
  const explain = (problem?: string): string | undefined => {
    if (!changesOutside(tool)) return undefined;
    return broken ? `${broken} has an error, so a gate that was added there may be unread.` : problem;
  };
  const current = findCurrent(catalog, member, teamName);
  if (!current) return { all: [intent], unreadable: explain(`${member.alias} is no longer in the files.`) };
  const today = call ? current.tools.find(({ name }) => isAmong(tool.name, [name])) : current.wholeTask;
  if (!today) return { all: [intent], unreadable: explain(`${tool.name} is no longer in ${current.file}.`) };

  const isOtherSum = today.max_amount !== undefined && getSummedArgument(today) !== getSummedArgument(tool);
  return {
    all: [intent, { ...intent, task: { ...task, member: current.member }, tool: withGates(tool, today) }],
    unreadable: explain(isOtherSum ? `${current.file} has come to cap ${getSummedArgument(today)}.` : undefined),
  };
}
