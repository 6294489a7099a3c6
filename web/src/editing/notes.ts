import type { Renaming } from "../../../src/authoring/rewrite/renames.ts";

/** What an editor knows beside the definition. It travels in it, so undo and a reload keep it, and is never saved. */
export interface Notes {
  /** Settings that a switch has put aside, by the choice that they belong to. */
  shelf?: Record<string, object>;
  /** In order, since the draft was opened. */
  renamed?: Renaming[];
}

const KEY = "$notes";

export const readNotes = (definition: unknown): Notes => (definition as Record<string, Notes>)[KEY] ?? {};

export const withNotes = <Definition>(definition: Definition, notes: Notes): Definition => ({
  ...definition,
  [KEY]: { ...readNotes(definition), ...notes },
});

export function withoutNotes<Definition>(definition: Definition): Definition {
  const { [KEY]: _notes, ...written } = definition as Record<string, unknown>;
  return written as Definition;
}

export const withRenaming = <Definition>(definition: Definition, renaming: Renaming): Definition =>
  withNotes(definition, { renamed: [...(readNotes(definition).renamed ?? []), renaming] });
