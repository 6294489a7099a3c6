import type { Task } from "../../policy/task.ts";
import type { Equipment } from "../equipment.ts";

export async function equip(_task: Task): Promise<Equipment> {
  return { tools: [] };
}
