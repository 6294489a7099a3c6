import type { Report } from "./parse/source.ts";
import type { AgentDefinition } from "./schemas/agent.ts";
import type { KitKeys } from "./schemas/kit-keys.ts";
import type { ProgramDefinition } from "./schemas/programs.ts";
import type { ProjectDefinition } from "./schemas/project.ts";
import type { GatedTool } from "./tool-traits.ts";
import { isAmong } from "./tool-traits.ts";

/** What a kit lets an agent reach, beside its tools. */
export interface Reach {
  hosts?: string[];
  /** The refs of the agent's slots that it uses. */
  slots?: string[];
  /** The operator's own variables that its programs are given. */
  variables?: string[];
  /** The vars that a run must be given. They must not depend on the project. */
  vars?: string[];
  /** Those that it reads if a run has them. */
  optionalVars?: string[];
  /** For the pre-flight report, each a phrase such as "reads the shared folder handbook". */
  access?: string[];
}

/** Stands among the hosts of a kit that is not held to a list. */
export const ANY_PUBLIC_HOST = "any public host";

/** What a kit's keys in dept.yaml declare, as far as others must take care of it. */
export interface Resources {
  /** Each with the key that it stands under. Dept masks the secrets among their arguments and variables. */
  programs?: (Partial<ProgramDefinition> & { key: string })[];
  /** The variables that hold other keys of the operator's. They are masked, and no slot may name one. */
  keyVariables?: string[];
  /** As they are written. Dept masks the keys among them. */
  headers?: [name: string, value: string][];
  /** No shared folder may let agents write these. A label completes "would let agents write". */
  guardedFolders?: { label: string; path: string }[];
  /** What `key` gives an agent by its slug, such as "a terminal". The agent cannot be removed while that stands. */
  grants?: { key: string; slug: string; what: string }[];
}

/** What others must know to read the calls of a kit's tool. */
export interface CallTraits {
  /** It can give a model its own words back, so a URL in its result vouches for nothing. */
  echoes?: boolean;
  /** It reads the page at its argument `url`. */
  fetches?: boolean;
  /** Its result is read at its two ends, so leaving the middle unread is no gap. */
  givesLog?: boolean;
  /** Why an evaluation cannot judge a run in which the call was held back. */
  ifHeldBack?: string;
}

/** An agent, with the kits that its keys may ask for. A compiled member is one. */
export interface AgentWithKits<Agent = AgentDefinition> {
  agent: Agent;
  slug: string;
  kits: readonly KitDefinition[];
}

export interface AgentInProject<Agent = AgentDefinition, Project = ProjectDefinition> extends AgentWithKits<Agent> {
  file: string;
  /** The project's folder. */
  dir: string;
  project: Project;
}

/**
 * The part of a kit that is known from the files alone. `Kit`, in kits/kit.ts, adds what it does in a run. `Agent` and
 * `Project` are the definitions with the kit's own keys.
 */
export interface KitDefinition<Agent = AgentDefinition, Project = ProjectDefinition> extends KitKeys {
  isUsedBy(agent: Agent): boolean;
  /** A name that ends in `*` stands for all that start so. With no project, each has the widest effect that it can. */
  tools(agent: Agent, slug: string, project?: Project): GatedTool[];
  reach(agent: Agent, slug: string, project: Project): Reach;
  /** Reports on the file of an agent that uses the kit. */
  check?(subject: AgentInProject<Agent, Project>, report: Report): void | Promise<void>;
  /** Reports on its keys in dept.yaml. */
  checkProject?(project: Project, report: Report): void;
  /** The URL of the MCP server that is sent this slot's key. OAuth asks it how to sign in, and names it as the resource. */
  findMcpServer?(agent: Agent, ref: string, project: Project): string | undefined;
  resources?(project: Project, dir: string): Resources;
  /** It reads or changes the member's workspace, which must then be on this machine before a task begins. */
  usesWorkspace?: boolean;
  /** Whether a secret could get into the workspace in a form that masking would not find, such as an archive. */
  reachesSecrets?(agent: Agent, slug: string, project: Project): boolean;
  /** It makes the workspace a checkout, which a fork makes again and does not copy. */
  checksOut?: boolean;
  /** Its keys that name a folder beside the manifest. `dept add` copies the folder too. */
  folderKeys?: string[];
  /** Its keys that list permissions. To `dept add`, any change widens an agent but one that shortens such a list. */
  permissionKeys?: string[];
  /** By a tool's name, and for any agent, since they are also asked of the calls in old runs. */
  callTraits?: Record<string, CallTraits>;
}

export function getCallTraits(kits: readonly KitDefinition[], tool: string): CallTraits {
  return kits.find(({ callTraits = {} }) => Object.hasOwn(callTraits, tool))?.callTraits?.[tool] ?? {};
}

export function selectKits<Kit extends KitDefinition>(kits: readonly Kit[], agent: AgentDefinition): Kit[] {
  return kits.filter((kit) => kit.isUsedBy(agent));
}

export function listKitTools({ agent, slug, kits }: AgentWithKits, project?: ProjectDefinition): GatedTool[] {
  return selectKits(kits, agent).flatMap((kit) => kit.tools(agent, slug, project));
}

/** The tools that an agent's manifest writes out, and those that its kits bring. */
export function listTools(subject: AgentWithKits, project?: ProjectDefinition): GatedTool[] {
  return [...(subject.agent.tools ?? []), ...listKitTools(subject, project)];
}

/** The declaration that covers a name, which may be a pattern's, under that name. */
export function findTool(subject: AgentWithKits, name: string, project?: ProjectDefinition): GatedTool | undefined {
  const declared = listTools(subject, project).find((tool) => isAmong(name, [tool.name]));
  return declared && { ...declared, name };
}
