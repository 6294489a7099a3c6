import { unlessAborted } from "../base/abort.ts";
import { type Member, usesModel } from "../definitions/compile/team.ts";
import type { Answer, Attachment, Outcome, Reason } from "../journal/events.ts";
import { type CallState, getMemberPath, listCalls, listPeerTasks, type TaskState } from "../journal/state.ts";
import { listAttachedFiles } from "../journal/task-files.ts";
import type { FileKit, Kit } from "../kits/kit.ts";
import { reserveLastReply, runAgent } from "../members/agent-loop.ts";
import type { Assignment } from "../members/assignment.ts";
import { runRemote } from "../members/remote/run-remote.ts";
import { findLeastQuota } from "../members/request/allowance.ts";
import { withToday } from "../members/request/today.ts";
import { runToolStep } from "../members/tool-step.ts";
import type { Models } from "../models/registry.ts";
import { canceledAlone, failure, Halt } from "../policy/halt.ts";
import { createDeadline, limitReason } from "../policy/limits.ts";
import { closePending } from "../policy/pendings.ts";
import { passRails } from "../policy/rails/rails.ts";
import type { TaskScope } from "../policy/scope.ts";
import { type BareTask, type LiveRun, listEarlierTasks, record, type Task } from "../policy/task.ts";
import { isOffline, makesRealWrites } from "../policy/trial.ts";
import { manifestTools } from "../tools/declared-tools.ts";
import type { Tool } from "../tools/tool.ts";
import { attachFilesToBrief } from "./attachments.ts";
import { addGaps } from "./gaps.ts";
import { buildSystemPrompt, FOR_A_CALLER } from "./instructions.ts";
import { describePartialWork, isDegraded } from "./results.ts";
import { TaskKits } from "./task-kits.ts";
import { findEarlierRun } from "./threads.ts";

export interface TeamRun extends LiveRun {
  models: Models;
  kits: readonly Kit[];
  /** What the team was asked: the run's own request, or a peer department's brief. */
  request: { input: unknown; files: Attachment[] };
  /** For a peer department: the task that stands for it. */
  under?: TaskState;
  /** From toolbox.ts. It is passed in because some of those tools call `runTask`. */
  listOwnTools(task: Task, fileKit?: FileKit): Tool[];
  runPeer(task: Task): Promise<Answer>;
  /** Takes up a task's children that were at work in the background. */
  resumeChildren(task: Task): void;
  beforeAnswer: Assignment["beforeAnswer"];
}

/** Who does a task: a member, given a brief or the arguments of one of its tools, or a person, whom `ask` waits for. */
export type Doer =
  | { member: Member; brief(): string; files?: Attachment[]; recap?: { makeRoom(task: Assignment): Promise<void> } }
  | { member: Member; tool: string; input: unknown }
  | { label: string; ask(task: BareTask): Promise<unknown> };

export type Order = Doer & {
  id: string;
  thread: string;
  /** The task and the call by which a model chose this one. Without them, the wiring did. */
  caller?: { task: TaskState; call: CallState };
  /** For a peer: the agent whose grant allows it. */
  onGrantOf?: string;
  /** For a subagent: resolves when it may start. */
  turn?: Promise<void>;
  /** The tasks that fell short before it. */
  buildsOn?: TaskState[];
  /** The outside text that the steps before it have read. */
  outside?: string;
};

/** The limit on hops or depth that forbids `count` new tasks. */
export function findHopLimit(run: LiveRun, caller: TaskState, callee: string, count = 1): Reason | undefined {
  const { limits, state } = run;
  const chain = `could not delegate (${[...getMemberPath(caller), callee].join(" > ")})`;
  const { member: alias } = caller.origin;
  const bounds = [
    { depth: limits.ofRun("max_depth"), deep: caller.depth, hops: limits.ofRun("max_hops"), used: state.hops },
    ...listPeerTasks(caller).map(({ origin: { member }, depth }) => ({
      depth: limits.ofPeer(member, "max_depth"),
      deep: caller.depth - depth,
      hops: limits.ofPeer(member, "max_hops"),
      used: state.usedByPeers.get(member)?.hops ?? 0,
    })),
  ];
  for (const { depth, deep, hops, used } of bounds) {
    if (depth && deep >= depth.value) return limitReason(depth, alias, deep, `${chain} at depth ${deep}`);
    if (hops && used + count > hops.value) return limitReason(hops, alias, used, `${chain} after ${used} hops`);
  }
  return undefined;
}

const FILES_LOST =
  "Your workspace has lost some or all of what was written to it earlier. Look at it before you rely on a file.";

type MemberOrder = Extract<Order, { brief: unknown }>;

async function tellBrief(task: Assignment, order: MemberOrder, kits: TaskKits): Promise<void> {
  await task.scope.hold();
  if (!task.member.team && usesModel(task.member.agent)) await order.recap?.makeRoom(task);
  const { fork } = task.run.state.start;
  const words = (fork?.task === order.id ? fork.brief : undefined) ?? order.brief();
  const brief = await kits.extendBrief(words);
  const { text, files } = await attachFilesToBrief(task, brief, order.files ?? [], kits.fileKit);
  record(task, { type: "task.told", kind: "brief", text: await passRails(task, "input", text), files });
}

/** A summary of a team's earlier requests is for all its steps, so it is written with no member's instructions or tools. */
function asRecorder({ models }: TeamRun, { alias }: Member): Omit<Assignment, keyof Task> {
  const system = `You are ${alias}. You keep the record of a conversation between a user and your team.`;
  return { models, system, tools: [], references: [], earlier: [], beforeAnswer: async () => undefined };
}

async function runElsewhere(task: Assignment, kits: TaskKits): Promise<Answer> {
  const { alias, agent } = task.member;
  const runCoder = async () => (await import("../members/coding/run-coding-agent.ts")).runCodingAgent(task);
  if (makesRealWrites(task.run.state)) return agent.remote ? runRemote(task) : kits.deliver(runCoder);
  const message = `Dept cannot hold back the writes of ${alias}, so an evaluation calls it only when writes are allowed.`;
  throw failure("writes_refused", alias, message);
}

async function doAsMember(run: TeamRun, task: Task, order: MemberOrder, kits: TaskKits): Promise<Answer> {
  const { state, member } = task;
  await kits.begin();
  await run.conversation.loadThread(state);
  // A remote or coding agent keeps its own history, and needs the earlier tasks only to find it.
  const earlier = usesModel(member.agent) ? run.conversation.listHistory(state) : listEarlierTasks(run, state);
  const quotaUsd = earlier.length > 0 || order.recap ? await findLeastQuota(task) : undefined;
  if (state.history.length === 0) await tellBrief({ ...task, ...asRecorder(run, member), quotaUsd }, order, kits);
  if (member.team) return run.runPeer(task);
  const equipment = await kits.equip();
  const tools = [...run.listOwnTools(task, kits.fileKit), ...equipment.flatMap(({ tools }) => tools)];
  const instructions = [
    buildSystemPrompt(run.team, member, run.state.start.vars),
    state.call && (tools.length > 0 || member.agent.coding_agent) && FOR_A_CALLER,
    ...equipment.map(({ instructions }) => instructions),
    run.state.lacksFiles.has(member.alias) && FILES_LOST,
  ];
  const assignment = {
    ...task,
    models: run.models,
    system: withToday(task, instructions.filter(Boolean).join("\n\n")),
    tools,
    references: equipment.flatMap(({ references }) => references ?? []),
    earlier,
    quotaUsd,
    beforeAnswer: async () => (await run.beforeAnswer(task)) ?? kits.findObjection(),
  };
  // In a test, scripted replies stand in for a remote or coding agent too.
  if (!usesModel(member.agent) && !isOffline(run.state)) return runElsewhere(assignment, kits);
  try {
    const atWork = state.children.filter(({ isSpawned, outcome }) => isSpawned && !outcome).length;
    try {
      if (atWork > 0) await reserveLastReply(assignment, atWork);
    } finally {
      run.resumeChildren(task);
    }
    const output = await runAgent(assignment);
    const files = listAttachedFiles(state);
    return { output, files: files.length > 0 ? files : undefined };
  } finally {
    run.budget.forget(assignment);
  }
}

/** It has the member's declared tools and no others, so it can start no task. */
async function doToolStep(
  task: Task,
  { tool, input }: Extract<Order, { tool: string }>,
  kits: TaskKits,
): Promise<Answer> {
  await kits.begin();
  // A kit sets up a new task, as by checking out a commit, when it is shown the brief.
  if (task.state.history.length === 0) await kits.extendBrief("");
  const equipment = await kits.equip();
  const tools = [...manifestTools(task.member), ...equipment.flatMap(({ tools }) => tools)];
  const references = equipment.flatMap((one) => one.references ?? []);
  return runToolStep({ ...task, tools, references }, tool, input);
}

function prepareWork(run: TeamRun, bare: BareTask, order: Order): { work(): Promise<Answer>; kits?: TaskKits } {
  if ("ask" in order) return { work: async () => ({ output: await order.ask(bare) }) };
  const task = { ...bare, member: order.member };
  const kits = new TaskKits(task, run.kits);
  return { work: () => ("tool" in order ? doToolStep(task, order, kits) : doAsMember(run, task, order, kits)), kits };
}

/** No child outlives its task. */
async function runToOutcome(task: BareTask, turn: Order["turn"], work: () => Promise<Answer>): Promise<Outcome> {
  const { run, state, scope } = task;
  try {
    // A task that is aborted in the queue still goes through its loop, where a write may be in doubt.
    if (turn) await scope.idle(unlessAborted(turn, scope.signal)).catch(() => {});
    const answer = await work();
    return addGaps({ status: "completed", degraded: isDegraded(state) || undefined, ...answer }, run.state, state);
  } catch (error) {
    scope.abort(error);
    await scope.join();
    if (!(error instanceof Halt)) throw error;
    const { status, reason } = error;
    return { status, reason, output: status === "failed" ? null : describePartialWork(run.team, state) };
  }
}

function startTask(run: TeamRun, order: Order): Reason | undefined {
  const { id, caller, thread, turn, buildsOn = [] } = order;
  const member = "ask" in order ? order.label : order.member.alias;
  const refused = caller && findHopLimit(run, caller.task, member);
  if (refused) return refused;
  const builds_on = buildsOn.filter(({ isBuiltOn }) => !isBuiltOn).map(({ origin }) => origin.task);
  run.journal.append({
    type: "task.started",
    depth: caller ? caller.task.depth + 1 : (run.under?.depth ?? 0),
    thread,
    follows: caller && findEarlierRun(run, thread),
    call: caller?.call.key,
    caller: order.onGrantOf,
    tool: "tool" in order ? order.tool : undefined,
    outside: order.outside,
    spawned: turn && true,
    builds_on: builds_on.length > 0 ? builds_on : undefined,
    task: id,
    parent: (caller?.task ?? run.under)?.origin.task ?? null,
    member,
  });
  return undefined;
}

/**
 * The one way in which a task is done, whoever ordered it. Hops, depth, time, slots and input rails are enforced here.
 * A task that has ended gives its recorded outcome, and one that was interrupted goes on.
 */
export async function runTask(run: TeamRun, above: TaskScope, order: Order): Promise<Outcome | { refused: Reason }> {
  if (!run.state.tasks.has(order.id)) {
    above.signal.throwIfAborted();
    const refused = startTask(run, order);
    if (refused) return { refused };
  }
  const state = run.state.tasks.get(order.id) as TaskState;
  if (state.outcome) return state.outcome;

  const { member: alias } = state.origin;
  const timeout = "member" in order ? run.limits.time(order.member, state) : undefined;
  return above.child(alias, state.workedMs, timeout && createDeadline(timeout, alias), async (scope) => {
    const task = { run, state, scope };
    if (state.isCanceled) scope.abort(canceledAlone(alias));
    run.scopes.set(order.id, scope);
    const { work, kits } = prepareWork(run, task, order);
    const outcome = await runToOutcome(task, order.turn, work).finally(() => run.scopes.delete(order.id));
    for (const pending of [state, ...listCalls(state)].flatMap(({ pendings }) => pendings)) {
      closePending(run.journal, pending, { verdict: "void" });
    }
    await kits?.finish();
    const carried = Object.assign({}, ...run.kits.map((kit) => kit.carry?.(state)));
    record(task, { type: "task.ended", outcome: { ...outcome, ...carried, ...kits?.end() } });
    return state.outcome as Outcome;
  });
}
