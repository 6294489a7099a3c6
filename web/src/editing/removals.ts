import { applyRenaming, nameItem } from "../../../src/authoring/rewrite/renames.ts";
import { isRecord } from "../../../src/base/input-limits.ts";
import { type Labeller, labelPath } from "./labels.ts";
import { listRenamings, withoutNotes } from "./model/notes.ts";
import type { Definition } from "./model/store.ts";
import type { Path } from "./paths.ts";

/** A setting that a save takes out of its file. */
export interface Removal {
  label: string;
  value: unknown;
}

type Found = { path: Path; value: unknown };

const isSame = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

/** In a list that is as long as before, a map or a pair with a new one in its place has been changed, and not removed. */
function findInList(before: unknown[], after: unknown[], path: Path): Found[] {
  const isKept = (old: unknown, item: unknown): boolean =>
    nameItem(old) === undefined ? isSame(old, item) : nameItem(old) === nameItem(item);
  const added = after.filter((item) => !before.some((old) => isKept(old, item)));
  return before.flatMap((old, at) => {
    const inPlace =
      old instanceof Object && before.length === after.length && added.includes(after[at]) ? after[at] : undefined;
    const now = after.find((item) => isKept(old, item)) ?? inPlace;
    return findRemovals(old, now, nameItem(old) === undefined ? path : [...path, at]);
  });
}

/** An approval that becomes `none` counts as removed, and so do the terms of a rule that becomes one word or number. */
function findRemovals(before: unknown, after: unknown, path: Path = []): Found[] {
  if (before === undefined || isSame(before, after)) return [];
  if (after === undefined || (path.at(-1) === "approval" && after === "none")) return [{ path, value: before }];
  if (Array.isArray(before)) return Array.isArray(after) ? findInList(before, after, path) : [{ path, value: before }];
  if (!isRecord(before)) return [];
  return Object.entries(before).flatMap(([key, old]) =>
    findRemovals(old, isRecord(after) ? after[key] : old === after ? old : undefined, [...path, key]),
  );
}

const REFERRING = ["edges", "depends_on"];

/** The settings of the file that a save would take out. */
export function listRemovals(base: Definition, value: Definition, label: Labeller): Removal[] {
  const renames = listRenamings(base, value).filter(({ to }) => to !== null);
  const before = renames.reduce(applyRenaming, withoutNotes(base));
  // An old name also goes from the lists that refer to it.
  const isOldName = ({ path, value: old }: Found): boolean =>
    REFERRING.includes(String(path.at(-1))) && renames.some(({ from }) => from === old);
  return findRemovals(before, withoutNotes(value))
    .filter((found) => !isOldName(found))
    .map(({ path, value: old }) => ({ label: labelPath(path, before, label), value: old }));
}
