import type { DeptError, Problem } from "../base/errors.ts";
import type { AgentWithKits, KitDefinition } from "../definitions/kit.ts";
import type { Source } from "../definitions/parse/source.ts";
import type { AgentDefinition } from "../definitions/schemas/agent.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";
import type { ProjectDefinition } from "../definitions/schemas/project.ts";
import type { Attachment, Outcome } from "../journal/events.ts";
import type { CallState, TaskState } from "../journal/state.ts";
import type { Host } from "../policy/host.ts";
import type { Task } from "../policy/task.ts";
import type { Packer } from "../policy/workspace/local-copy.ts";
import type { Equipment } from "../tools/equipment.ts";

export interface FileRequest {
  paths: string[];
  media_type?: string;
  /** The paths that go with the same answer, whose names the new files must not take. */
  beside?: string[];
}

export interface TakenFiles {
  /** By path. */
  files: Map<string, Attachment>;
  /** The source of any outside text in them. */
  outside?: string;
}

/** A tool as an agent's file for Claude Code, Gemini CLI, Copilot or OpenCode names it. */
export interface ForeignTool {
  name: string;
  /** Its key in the kit's `names`. */
  kind: string;
  /** The `git:*` of `Bash(git:*)`. */
  scope?: string;
}

/** How `dept add` turns such tools into a kit's keys. */
export interface ForeignTools<Project> {
  /** By kind, in lower case and with spaces between. `start*` stands for all that start so. Copilot's `edit/editFiles` counts as `editfiles`. */
  names: Record<string, string>;
  takesScope?(scope: string): boolean;
  /** Whether the access that covers one tool would cover the other too. Default: if they are of one kind. */
  includes?(tool: ForeignTool, other: ForeignTool): boolean;
  findObstacle?(tool: ForeignTool, slug: string, project: Project): string | undefined;
  /** A manifest's keys for the least access that covers these, of which there is at least one. */
  toKeys(tools: ForeignTool[]): Record<string, unknown>;
}

/**
 * A kind of access that a manifest can ask for. Every process loads every kit's `kit.ts`, so a hook imports the code
 * that it runs only when it is called. But for `carry`, each is called only for an agent that uses the kit.
 */
export interface Kit<Agent = AgentDefinition, Project = ProjectDefinition> extends KitDefinition<Agent, Project> {
  /** Gives a task its tools and instructions, each time that the task is taken up. */
  equip(task: Task): Promise<Equipment>;
  /**
   * What a test does with the kit. One that needs a server is "stubbed": the test's stubs answer for its tools, and
   * `begin`, `extendBrief` and `equip` are not called. Of one that "runs", only the tools marked `isLocal` need no stub.
   */
  offline: "runs" | "stubbed";
  /** Called first, each time that a task is taken up. The task waits for it. */
  begin?(task: Task): Promise<void>;
  /** Gives the brief with the kit's additions, which pass the input rails with it. */
  extendBrief?(task: Task, brief: string): Promise<string>;
  /** Gives what to add to a task's outcome, which is recorded before any other code runs. */
  end?(task: Task): Partial<Outcome>;
  /** Gives what an outcome carries up from the task's calls and callees. It is called for every task, with the kit or not. */
  carry?(task: TaskState): Partial<Outcome>;
  /** For the kit whose tools work on the workspace: stores files to hand over. Gives a text to refuse the call with. */
  takeFiles?(task: Task, call: CallState, request: FileRequest): Promise<TakenFiles | string>;
  /** For a kit that has a smaller form of the workspace than its files, to carry it between machines in. */
  createPacker?(task: Task): Packer;
  /** For a kit whose schemas are a stranger's, and must not be compiled: why these arguments do not meet one. */
  findArgumentError?(args: Record<string, unknown>, schema: JsonSchema): Promise<string | undefined>;
  /** Why an agent cannot use the kit on this machine. Asked before a run starts. */
  preflight?(agent: Agent, slug: string, host: Host): Promise<DeptError | undefined>;
  foreignTools?: ForeignTools<Project>;
  /** The checks that are too slow for every load. Only `dept check` makes them. */
  inspect?(agents: Source<Agent>[], dir: string): Promise<Problem[]>;
}

/** The kit whose tools work on a member's workspace. */
export type FileKit = Kit & Required<Pick<Kit, "takeFiles">>;

export function findFileKit(kits: readonly Kit[], agent: AgentDefinition): FileKit | undefined {
  return kits.find((kit): kit is FileKit => kit.takeFiles !== undefined && kit.isUsedBy(agent));
}

/** The names of a member's tools that can change its workspace. */
export function listFileWriters({ agent, slug }: AgentWithKits, kit?: FileKit): string[] {
  return (kit?.tools(agent, slug) ?? []).filter(({ effect }) => effect !== "read").map(({ name }) => name);
}
