import type { DepartmentDefinition as Department } from "../../../src/definitions/schemas/department.ts";
import { readNotes, withNotes } from "../editing/model/notes.ts";

// A file may hold only the keys of its own pattern and mode. Those of the others wait here, so that switching back loses nothing.

type Wiring = Pick<Department, "topology" | "orchestration">;

export const shelve = (team: Department, choice: string, wiring: Wiring): Department =>
  withNotes(team, { shelf: { ...readNotes(team).shelf, [choice]: wiring } });

export const unshelve = (team: Department, choice: string): Wiring | undefined => readNotes(team).shelf?.[choice];

/** What is on the shelf must follow a member that is renamed or removed. */
export function editShelf(team: Department, edit: (team: Department) => Department): Department {
  return Object.entries(readNotes(team).shelf ?? {}).reduce((now, [choice, wiring]) => {
    const { topology, orchestration } = edit({ ...wiring, members: team.members });
    return shelve(now, choice, { topology, orchestration });
  }, team);
}
