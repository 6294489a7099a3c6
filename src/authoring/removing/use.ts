export const USE_KINDS = [
  "department",
  "agent",
  "trigger",
  "setting",
  "run",
  "exposure",
  "grant",
  "peer",
  "test",
] as const;

/** What a removal does to a use: it is refused, the use stops until it is undone, it is removed too, or it goes on. */
export const USE_EFFECTS = ["blocks", "stops", "goes", "continues"] as const;

/** Something that uses an agent, a department or a trigger. */
export interface Use {
  kind: (typeof USE_KINDS)[number];
  /** A slug, a run's id, a caller's name, a file, or a key of dept.yaml. */
  name: string;
  effect: (typeof USE_EFFECTS)[number];
}
