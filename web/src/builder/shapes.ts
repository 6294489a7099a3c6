import { ArrowRightFromLine, ClipboardList, GitFork, type LucideIcon, Share2, Waypoints } from "lucide-react";

export interface Shape {
  name: string;
  about: string;
  Icon: LucideIcon;
}

/** By the `pattern` that the catalog gives a department. */
export const SHAPES = {
  pipeline: {
    name: "Pipeline",
    about: "Every member works in turn, on the answer before it. The easiest to predict.",
    Icon: ArrowRightFromLine,
  },
  "hub-orchestrator": {
    name: "Hub",
    about: "One coordinator reads the request, asks the specialists that it needs, and writes the answer.",
    Icon: Waypoints,
  },
  "peer-to-peer": {
    name: "Peers",
    about: "Members call each other as they see fit. It is the most flexible, and usually costs the most.",
    Icon: Share2,
  },
  workflow: {
    name: "Workflow",
    about: "You draw the steps, with branches, conditions, loops and approvals.",
    Icon: GitFork,
  },
  orchestrator: {
    name: "Planner",
    about: "A planner makes a plan for each request, from the members that you list.",
    Icon: ClipboardList,
  },
} satisfies Record<string, Shape>;

export type ShapeName = keyof typeof SHAPES;
