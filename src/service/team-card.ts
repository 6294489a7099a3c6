import type { JsonSchema } from "../definitions/schemas/common.ts";
import type { Worker } from "../engine/worker.ts";
import { agentCaller } from "../journal/access-store.ts";

/** What anyone may be told of a team that is offered. It says nothing of its members. */
export interface TeamCard {
  name: string;
  kind: "agent" | "department";
  title: string;
  description?: string;
  inputSchema?: JsonSchema;
  givesFiles: boolean;
}

export type FileKind = "text" | "image";

export function describeTeam({ project }: Worker, name: string): TeamCard {
  const { agents, departments } = project.catalog;
  const department = departments.get(name)?.value;
  const written = department ?? agents.get(name)?.value;
  const members = (department?.members.map(({ agent }) => agent) ?? [name]).map((slug) => agents.get(slug)?.value);
  return {
    name,
    kind: department ? "department" : "agent",
    title: written?.name ?? name,
    description: written?.description,
    inputSchema: department?.orchestration?.input_schema,
    givesFiles: members.some((agent) => agent?.output_files || agent?.remote),
  };
}

/** Gives nothing for a team that can pass files on, since that takes any kind. */
export async function listFileKinds({ project, store }: Worker, name: string): Promise<FileKind[] | undefined> {
  const agent = project.catalog.agents.get(name)?.value;
  if (!agent || agent.remote || agent.sub_agents?.enabled) return undefined;
  const peers = await store.access.grants({ caller: agentCaller(name) });
  if (peers.length > 0) return undefined;
  return (agent.file_parts?.includes("image") ?? true) ? ["text", "image"] : ["text"];
}
