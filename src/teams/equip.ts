import { kitsOf } from "../definitions/kits/all.ts";
import type { KitName } from "../definitions/kits/kit.ts";
import type { NextStep } from "../members/assignment.ts";
import { remind } from "../members/next-step.ts";
import type { Task } from "../policy/task.ts";
import { isOffline } from "../policy/trial.ts";
import { type Equipment, orFail } from "../tools/equipment.ts";
import { offlineKit } from "../tools/offline-kit.ts";

type Equipper = { equip(task: Task): Promise<Equipment> };

/** A kit's code is loaded only for a member that has it. A coding agent brings its own tools. */
const EQUIPPERS: Partial<Record<KitName, () => Promise<Equipper>>> = {
  workspace: () => import("../kits/workspace/equip.ts"),
  git: () => import("../kits/git/equip.ts"),
  research: () => import("../kits/research/equip.ts"),
  mcp: () => import("../kits/mcp/equip.ts"),
};

/** A kit that cannot be had fails the task, with its cause and remedy, before any money is spent. */
export async function equip(task: Task): Promise<Equipment[]> {
  const all: Equipment[] = [];
  for (const kit of kitsOf(task.member.agent)) {
    const isStoodIn = isOffline(task.run.state) && ["git", "mcp"].includes(kit.name);
    const equipment = isStoodIn
      ? offlineKit(task, kit)
      : await orFail(task, async () => (await EQUIPPERS[kit.name]?.())?.equip(task));
    if (equipment) all.push(equipment);
  }
  return all;
}

export async function objectionTo(task: Task, equipment: Equipment[]): Promise<NextStep | undefined> {
  for (const { objection } of equipment) {
    const fault = objection && (await orFail(task, objection));
    if (fault === undefined) continue;
    return remind(
      task,
      "unverified",
      `Your answer is not accepted: ${fault}`,
      "unverified",
      `gave an answer that the record does not bear out (${fault})`,
    );
  }
  return undefined;
}
