import { DeclaredSelect } from "./declared.tsx";
import { bindKept, type Section } from "./parts.tsx";

export const coding: Section = {
  title: "Coding agent",
  about: "Dept cannot bound what it spends, or what it does without asking.",
  keys: ["coding_agent"],
  runs: ["program"],
  Fields: ({ draft }) => (
    <DeclaredSelect kind="coding_agents" label="Program" none="Choose" {...bindKept(draft, "coding_agent")} />
  ),
};
