import { DeptError, refuse } from "../../base/errors.ts";
import { MAX_PROMPT_BYTES } from "../../base/input-limits.ts";
import { suggest } from "../../base/suggest.ts";
import { listCallees, type Member } from "../../definitions/compile/team.ts";
import type { RunState, TaskState } from "../../journal/state.ts";
import { isOffline } from "../../policy/trial.ts";
import { checkModelName } from "../check-models.ts";
import type { LoadedTeam } from "../project.ts";
import { serialiseWiring } from "../resume.ts";
import { type Hop, listHops } from "./cut.ts";

const MAX_LISTED = 20;

/** Nothing for a step that asks a person. */
function findMember({ task: { origin }, team }: Hop): Member | undefined {
  return team.members.get(origin.member) ?? team.departments.get(origin.member);
}

/** A task is named by its id, or by its member's alias when that member has only one. */
export function findTask({ tasks, start }: RunState, name: string): TaskState {
  const ofMember = [...tasks.values()].filter(({ origin }) => origin.member === name);
  const found = tasks.get(name) ?? (ofMember.length === 1 ? ofMember[0] : undefined);
  if (found) return found;
  if (ofMember.length > 1) {
    const ids = ofMember.slice(0, MAX_LISTED).map(({ origin }) => origin.task);
    const more = ofMember.length > MAX_LISTED ? `, or another from \`dept show ${start.run_id}\`` : "";
    refuse(`${name} has ${ofMember.length} tasks.`, `Name one: ${ids.join(", ")}${more}.`);
  }
  const names = new Set([...tasks.values()].flatMap(({ origin }) => [origin.member, origin.task]));
  const remedy = names.size > 0 ? suggest(name, [...names]) : "It has started none, so start a new run.";
  throw new DeptError("not_found", `The run has no task "${name}".`, remedy);
}

export function checkChanges(chosen: Hop, { brief, model }: { brief?: string; model?: string }): void {
  checkModelName(model);
  if (brief === undefined) return;
  if (typeof brief !== "string" || !brief.trim()) refuse("The brief is empty.", "Write one, or leave it out.");
  if (Buffer.byteLength(brief) > MAX_PROMPT_BYTES) {
    throw new DeptError("too_large", `The brief is larger than ${MAX_PROMPT_BYTES / 1024} KiB.`, "Shorten it.");
  }
  const { tool, origin } = chosen.task;
  if (tool || !findMember(chosen)) {
    refuse(`The step ${origin.task} ${tool ? "calls a tool" : "asks a person"}, so it has no brief.`, "Leave it out.");
  }
}

/** Refuses a fork whose copied tasks the current files could not go on from. `hops` are in the pinned teams. */
export function checkFit(fork: RunState, hops: Hop[], { team: top, vars }: LoadedTeam): void {
  const cannot = (cause: string, remedy = "Put the files back as they were, or start a new run."): never => {
    throw new DeptError("conflict", `The run cannot be forked: ${cause}.`, remedy);
  };
  const pinned = (hops[0] as Hop).team;
  for (const task of fork.tasks.values()) {
    const { member: alias, task: id } = task.origin;
    const was = listHops(task, pinned).at(-1) as Hop;
    const [now, above] = listHops(task, top).reverse() as [Hop, Hop?];
    const member = findMember(now);
    if (!member && findMember(was)) cannot(`${alias} has worked in it, and is no longer a member`);
    if (task.outcome) continue;
    if (!task.call && serialiseWiring(was.team) !== serialiseWiring(now.team))
      cannot(`the wiring of ${now.team.name} has changed`);
    const caller = task.call && above && findMember(above);
    if (caller && !listCallees(caller).includes(alias)) cannot(`the wiring no longer leads to ${alias}`);
    if (task.history.length > 0 && member?.kits.some((kit) => kit.checksOut) && !isOffline(fork)) {
      cannot(`${alias} was in the middle of work on its checkout, which is not kept as it was`, `Fork it at ${id}.`);
    }
  }
  const missing = vars.find((name) => !Object.hasOwn(fork.start.vars, name));
  if (missing) cannot(`it was started without the var ${missing}`);
}
