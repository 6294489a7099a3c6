import { DeptError } from "../base/errors.ts";
import { getMember, listCallees, type Team } from "../definitions/compile/team.ts";
import type { Step } from "../definitions/schemas/orchestration.ts";
import { hasEnded, type LimitOverrides, RUN_ORIGIN } from "../journal/events.ts";
import type { Journal } from "../journal/journal.ts";
import { isWrite, type RunState } from "../journal/state.ts";
import { checkOverrides, isDaily, Limits } from "../policy/limits.ts";
import { type Cause, planReopening } from "../teams/reopen.ts";
import { amendRun } from "./aside/set-aside.ts";
import { createHandle, findRun, type Run } from "./handle.ts";
import { explainBlock, findLimitStops } from "./limit-stops.ts";
import { requirePrerequisites } from "./preflight.ts";
import type { LoadedTeam } from "./project.ts";
import { type LimitOptions, toOverrides } from "./start.ts";
import type { ClaimPlan, Worker } from "./worker.ts";
import { abandonWorkspaces, requireWorkspaces } from "./workspaces.ts";

export interface ResumeOptions extends LimitOptions {
  /** Moves the run to what the files say now. An approval whose request changes is asked for again. */
  repin?: boolean;
  /** Goes on without the files that only another machine has. The run is then degraded. */
  abandon_workspaces?: boolean;
}

function conflict(summary: string, remedy: string): never {
  throw new DeptError("conflict", summary, remedy);
}

/** What the keys of a run's tasks rest on. A step's prompt and its limits may change. */
export function serialiseWiring({ mode, driver, members }: Team): string {
  const stages = [...members.values()].find(({ isStaged }) => isStaged)?.routes;
  const toShape = ({ prompt: _prompt, retries: _retries, repeat, steps, ...step }: Step): object => {
    return { ...step, until: repeat?.until, steps: steps?.map(toShape) };
  };
  return JSON.stringify([mode, stages, driver.kind === "graph" ? driver.steps.map(toShape) : driver]);
}

function checkMove(state: RunState, from: Team, { team: to, vars }: LoadedTeam): void {
  const cannot = (cause: string): never =>
    conflict(`The run cannot move to the new definition: ${cause}.`, "Go on without --repin, or start a new run.");
  const tasks = [...state.tasks.values()];
  const gone = tasks.find(({ origin: { member } }) => from.members.has(member) && !to.members.has(member));
  if (gone) cannot(`${gone.origin.member} has worked in it, and is no longer a member`);
  if (serialiseWiring(from) !== serialiseWiring(to)) cannot("its wiring has changed");
  const cutOff = tasks.find(
    ({ origin, parent, outcome }) =>
      parent &&
      outcome?.status !== "completed" &&
      !listCallees(getMember(to, parent.origin.member)).includes(origin.member),
  );
  if (cutOff) cannot(`its wiring no longer leads to ${cutOff.origin.member}, whose task is not finished`);
  const inDoubt = [...state.calls.values()].find((call) => isWrite(call) && !call.result);
  if (inDoubt) cannot(`the outcome of ${inDoubt.part.tool} is not yet known`);
  const missing = vars.find((name) => !Object.hasOwn(state.start.vars, name));
  if (missing) cannot(`it was started without the var ${missing}`);
}

/** A day's cap may always have been raised. */
function isRaised(state: RunState, from: Team, to: Team, limits: LimitOverrides): boolean {
  if (isDaily(state.outcome?.reason)) return true;
  const before = new Limits(from, state.limits).all();
  const after = new Limits(to, { ...state.limits, ...limits }).all();
  return Object.entries(after).some(([setting, value]) => value > (before[setting] ?? 0));
}

/** Whether a run that has ended is taken up again. */
function reopens(state: RunState, cause: Cause, raised: boolean): boolean {
  const { status, outcome, start } = state;
  if (cause === "resume") return status === "stopped" && raised;
  if (status === "canceled") conflict(`The run ${start.run_id} was canceled, which is final.`, "Start a new run.");
  if (status === "completed" && !outcome?.degraded) {
    conflict(`The run ${start.run_id} completed, so there is nothing to retry.`, "Start a new run.");
  }
  return hasEnded(status);
}

/** Reopens a run that was set aside, without loading it. It is then a suspect again, which a server does not load. */
function bringBack(worker: Worker, id: string, plan: ClaimPlan): Promise<boolean> {
  return amendRun(worker, id, async (journal) => {
    const { record } = await plan(journal.state, await worker.loadPinnedTeam(journal.state), journal.lease);
    record?.(journal);
  });
}

/** `resume` goes on with what was interrupted or stopped. `retry` also runs again what failed. */
export async function resumeRun(
  worker: Worker,
  id: string,
  cause: Cause,
  options: ResumeOptions,
  startedBy: string[] = [],
): Promise<Run> {
  await worker.refresh();
  const { project, store } = worker;
  const row = await findRun(worker, id);
  const limits = toOverrides(options);
  const hasChanges = Object.keys(limits).length > 0 || options.repin === true;
  const warnings: string[] = [];
  const started_by = startedBy.length > 0 ? startedBy : undefined;

  const plan: ClaimPlan = async (state, pinned, lease) => {
    const moved = options.repin ? await worker.loadTeam(state.start.name) : undefined;
    const team = moved?.team ?? pinned;
    checkOverrides(team, limits);
    const isReopened = reopens(state, cause, isRaised(state, pinned, team, limits));
    // Other files may have other models and limits, so what the run met says nothing of them.
    const isSameTeam = (moved?.pin.hash ?? state.definition) === state.definition;
    if (isSameTeam && (isReopened || state.status === "stopped")) {
      const stops = await findLimitStops({ worker, state, team, overrides: { ...state.limits, ...limits }, cause });
      if (stops.isBlocked && cause === "retry") conflict(...explainBlock(id, stops, limits));
      if (stops.isBlocked) {
        warnings.push(explainBlock(id, stops, limits).join("\n"));
        return {};
      }
    }
    if (hasEnded(state.status) && !isReopened) return {};
    worker.requireSettingsToBegin(state);
    if (moved) checkMove(state, pinned, moved);
    warnings.push(...(await requirePrerequisites(project, team, state.start)));
    // The tasks of a run that was set aside were never ended.
    const tasks = isReopened && !state.aside ? planReopening(state, cause) : [];
    if (isReopened && state.status === "completed" && tasks.length === 0) {
      conflict("Later work was built on what fell short in this run, so it cannot be retried.", "Start a new run.");
    }
    if (options.abandon_workspaces) await abandonWorkspaces(worker, { lease, team, state });
    await requireWorkspaces(worker, team, state);
    if (moved) await store.saveDefinition(moved.pin);
    const record = (journal: Journal): void => {
      if (hasChanges) journal.append({ type: "run.changed", limits, definition: moved?.pin.hash, ...RUN_ORIGIN });
      if (isReopened) journal.append({ type: "run.reopened", cause, started_by, tasks, ...RUN_ORIGIN });
    };
    return { team, record };
  };

  // A run that has just come to rest may not have let go of its lease yet.
  if (row.status !== "working") await worker.driving(id)?.done;
  const isBroughtBack = row.set_aside && cause === "retry" && (await bringBack(worker, id, plan));
  const isClaimed = await worker.claim(id, isBroughtBack ? worker.continueRun : plan);
  if (!isClaimed && !isBroughtBack && (hasChanges || options.abandon_workspaces || cause === "retry")) {
    conflict(`The run ${id} is at work.`, "Wait until it stops or waits, or cancel it.");
  }
  await worker.driving(id)?.drive.journal.durable();
  const isLocal = isClaimed || worker.driving(id) !== undefined;
  return createHandle(worker, row, { warnings, isLocal, takeOver: worker.continueRun });
}
