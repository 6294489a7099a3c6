import { delimiter, resolve } from "node:path";
import { type AgentCapabilities, PROTOCOL_VERSION, RequestError, type ToolCallUpdate } from "@agentclientprotocol/sdk";
import manifest from "../../../package.json" with { type: "json" };
import { unlessAborted } from "../../base/abort.ts";
import { DeptError } from "../../base/errors.ts";
import { findCodingAgent } from "../../definitions/compile/programs.ts";
import type { CodingAgent } from "../../definitions/schemas/programs.ts";
import type { Ask } from "../../journal/events.ts";
import { failure } from "../../policy/halt.ts";
import { listNetworkVariables } from "../../policy/network-variables.ts";
import { buildEnvironment } from "../../policy/programs.ts";
import { passRails } from "../../policy/rails/rails.ts";
import { prepareProgram, watchHidden } from "../../policy/sandbox/hiding.ts";
import type { Task } from "../../policy/task.ts";
import { openWorkspace } from "../../policy/workspace/place.ts";
import type { Assignment } from "../assignment.ts";
import { type Asking, Link } from "./link.ts";
import { shorten } from "./reports.ts";

const START_TIMEOUT_SECS = 60;
const KEEP_SECS = 600;
const AUTH_REQUIRED = -32000;
const MAX_ERROR_LENGTH = 1000;

/** A running program and its conversation. It holds nothing of a run, whose code may be unwound around it. */
export interface Session {
  link: Link;
  program: string;
  id: string;
  capabilities: AgentCapabilities;
  keepMs: number;
  /** A file that must be hidden from it has been made or replaced since it started. */
  isOutdated(): boolean;
  /** It knows what came before in its thread. */
  isResumed: boolean;
  /** By the program's own ids: all that it has said of each call in this turn, and the call's key once it has one. */
  calls: Map<string, { report: ToolCallUpdate; key?: string }>;
  /** The request that waits for a person. */
  question?: { asking: Asking; call: string; subject: string; ask: Ask };
  /** The session's cost as last reported by this program, and how much of that is in the journal. */
  cost: { reported?: number; recorded: number };
}

/** An error's text and its details, which are the program's own words. */
export function describeError({ run }: Task, { code, message, data }: RequestError): string {
  const said = data === undefined || data === null ? message : `${message} ${JSON.stringify(data)}`;
  const remedy = code === AUTH_REQUIRED ? " (give it its key with env in dept.yaml, or sign in with it first)" : "";
  return shorten(run.secrets, said, MAX_ERROR_LENGTH) + remedy;
}

async function start(task: Task, { command, args = [], env, unsandboxed }: CodingAgent, cwd: string): Promise<Link> {
  // A relative path must never come to mean a file in the workspace, which the program itself can write.
  const fromProject = (path: string): string => resolve(task.run.host.dir, path);
  const file = /[/\\]/.test(command) ? fromProject(command) : command;
  const variables = { ...listNetworkVariables(task.run.host.env, env), ...buildEnvironment(task, env) };
  if (variables.PATH !== undefined) variables.PATH = variables.PATH.split(delimiter).map(fromProject).join(delimiter);
  const launch = await prepareProgram(task.run.host, { command: file, args, cwd, env: variables, unsandboxed });
  return new Link(launch(), task.run.secrets);
}

/** A session that the program has lost is no failure: a new one is told what came before. */
async function resumeSession(
  link: Link,
  capabilities: AgentCapabilities,
  cwd: string,
  sessionId: string,
): Promise<boolean> {
  const method = capabilities.sessionCapabilities?.resume
    ? "session/resume"
    : capabilities.loadSession && "session/load";
  if (!method) return false;
  return link.agent.request(method, { sessionId, cwd, mcpServers: [] }).then(
    () => true,
    (error) => (error instanceof RequestError ? false : Promise.reject(error)),
  );
}

async function greet(task: Assignment, link: Link, cwd: string): Promise<Omit<Session, "keepMs" | "isOutdated">> {
  const program = task.member.agent.coding_agent as string;
  const hello = await link.agent.request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: {},
    clientInfo: { name: "dept", version: manifest.version },
  });
  if (hello?.protocolVersion !== PROTOCOL_VERSION) {
    throw new RequestError(0, `it does not speak version ${PROTOCOL_VERSION} of the Agent Client Protocol`);
  }
  const capabilities = hello.agentCapabilities ?? {};
  // An earlier task that still waits for a person keeps its session to itself.
  const isShared = task.earlier.every(({ outcome }) => outcome);
  const before = [...(isShared ? task.earlier : []), task.state].flatMap(({ coding }) => coding ?? []);
  const last = before.at(-1);
  const isResumed = last?.program === program && (await resumeSession(link, capabilities, cwd, last.session));
  const id = isResumed ? last.session : (await link.agent.request("session/new", { cwd, mcpServers: [] }))?.sessionId;
  if (typeof id !== "string" || id.length > 1000) throw new RequestError(0, "it gave no id for its session");
  // What a load replays is on record already.
  await new Promise(setImmediate);
  for (const heard of link.drain()) if (heard.type === "asking") heard.asking.answer();
  if (!link.isOpen) throw new Error("The program has ended");
  // The session may be older than the oldest task that was read.
  const ofSession = before.filter(({ session }) => isResumed && session === id);
  const recorded = ofSession.reduce((sum, { usd, earlierUsd = sum }) => earlierUsd + usd, 0);
  return { link, program, id, capabilities, isResumed, calls: new Map(), cost: { recorded } };
}

/** Starts the program, in the session of this task's thread where it can. No prompt has been sent, so a failure is plain. */
export async function openSession(task: Assignment): Promise<Session> {
  const { run, scope, member } = task;
  const cannot = (cause: string): Error =>
    failure("unavailable", member.alias, `The coding agent of ${member.alias} did not start: ${cause}`);
  const declared = findCodingAgent(member.agent, run.host.settings);
  if (!declared) throw cannot(`dept.yaml no longer has "${member.agent.coding_agent}" under coding_agents.`);
  const { start_timeout_secs: secs = START_TIMEOUT_SECS, keep_secs = KEEP_SECS } = declared;
  const cwd = openWorkspace(task).files;
  const late = AbortSignal.timeout(Math.ceil(secs * 1000));
  const isOutdated = watchHidden(run.host, declared.unsandboxed);
  let link: Link | undefined;
  try {
    link = await start(task, declared, cwd);
    const session = await unlessAborted(unlessAborted(greet(task, link, cwd), late), scope.signal);
    return { ...session, keepMs: keep_secs * 1000, isOutdated };
  } catch (error) {
    if (!link) throw error instanceof DeptError ? cannot(error.message.replaceAll("\n", " ")) : error;
    const overdue = `it opened no session in ${secs} s. Check that its args select ACP, or raise start_timeout_secs`;
    const known = error instanceof RequestError ? describeError(task, error) : error === late.reason && overdue;
    if (known || scope.signal.aborted) await link.close();
    scope.signal.throwIfAborted();
    throw cannot(await passRails(task, "output", known ? link.withStderr(known) : await link.causeOfEnd()));
  }
}
