import type { Catalog } from "../catalog.ts";
import type { Report, Source } from "../parse/source.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import type { GatedTool } from "../tool-traits.ts";

export type KitName = "mcp" | "research" | "workspace" | "git" | "coding";

/** What a kit lets an agent reach, beside its tools. */
export interface Reach {
  hosts?: string[];
  /** The refs of the agent's slots that it uses. */
  slots?: string[];
  /** The operator's own variables that its programs are given. */
  variables?: string[];
  /** For the pre-flight report, each a phrase such as "reads the shared folder handbook". */
  access?: string[];
}

/** A kind of access that a manifest can ask for, as far as it is known without running anything. */
export interface KitDefinition {
  name: KitName;
  isUsedBy(agent: AgentDefinition): boolean;
  /** A name that ends in `*` stands for all that start so, which only a server can list. Their effects and gates can depend on the project. */
  tools(agent: AgentDefinition, slug?: string, project?: ProjectDefinition): GatedTool[];
  reach(agent: AgentDefinition, slug: string, project: ProjectDefinition): Reach;
  /** Reports on the agent's file. */
  check(agent: Source<AgentDefinition>, slug: string, catalog: Catalog, report: Report): void | Promise<void>;
  /** Reports on its keys in dept.yaml. */
  checkProject?(project: ProjectDefinition, report: Report): void;
}
