import type { Task } from "../../policy/task.ts";
import type { Equipment } from "../../tools/equipment.ts";
import type { ResearchAgent } from "./schema.ts";

/** Opens nothing and never fails: a folder that has gone is told to the model when it asks for it. */
export async function equip(task: Task): Promise<Equipment> {
  const { web_fetch, knowledge, skills }: ResearchAgent = task.member.agent;
  const skilled = skills ? await (await import("./skill-tools.ts")).equipSkills(task, skills) : undefined;
  return {
    tools: [
      ...(web_fetch ? [(await import("./web-fetch.ts")).webFetch(task, web_fetch)] : []),
      ...(knowledge ? (await import("./knowledge-tools.ts")).knowledgeTools(task, knowledge) : []),
      ...(skilled?.tools ?? []),
    ],
    instructions: skilled?.instructions,
  };
}
