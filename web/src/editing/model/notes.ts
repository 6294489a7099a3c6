import type { Renaming } from "../../../../src/authoring/rewrite/renames.ts";
import { isRecord } from "../../../../src/base/input-limits.ts";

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

/** The definition with the notes of another. */
export const withNotesOf = <Definition>(other: unknown, definition: Definition): Definition =>
  KEY in Object(other) ? withNotes(withoutNotes(definition), readNotes(other)) : withoutNotes(definition);

/** The renamings that lead from one state of a draft to another. One that was saved and then undone is reversed. */
export function listRenamings(base: unknown, value: unknown): Renaming[] {
  const [saved = [], now = []] = [base, value].map((one) => readNotes(one).renamed);
  const parting = saved.findIndex((one, at) => JSON.stringify(one) !== JSON.stringify(now[at]));
  const shared = parting < 0 ? saved.length : parting;
  const undone = saved.slice(shared).flatMap(({ key, from, to }) => (to === null ? [] : { key, from: to, to: from }));
  return [...undone.reverse(), ...now.slice(shared)];
}

const sortKeys = (_key: string, value: unknown): unknown =>
  isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1))) : value;

const print = (value: unknown): string => JSON.stringify(isRecord(value) ? withoutNotes(value) : value, sortKeys);

/** Notes and the order of keys do not count. */
export const isSame = (one: unknown, other: unknown): boolean => one === other || print(one) === print(other);
