import { diffArrays } from "diff";
import { nameItem } from "../../../../src/authoring/rewrite/renames.ts";
import { isRecord } from "../../../../src/base/input-limits.ts";
import { isSame, withNotesOf, withoutNotes } from "./notes.ts";
import type { Definition } from "./store.ts";

/** A setting that was changed on disk. It is a clash if the draft changed it too, in another way. */
export interface Difference {
  /** An item of a list is under its name, as `{ item }`. */
  place: (string | { item: string })[];
  mine: unknown;
  theirs: unknown;
  isClash: boolean;
}

type Place = Difference["place"];
type Hunk = { from: number; to: number; lines: string[] };

function listHunks(before: string[], after: string[]): Hunk[] | undefined {
  const changes = diffArrays(before, after, { maxEditLength: 2000 });
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of changes ?? []) {
    if ((added || removed) && hunks.at(-1)?.to !== at) hunks.push({ from: at, to: at, lines: [] });
    const hunk = hunks.at(-1) as Hunk;
    if (added) hunk.lines.push(...value);
    else at += value.length;
    if (removed) hunk.to = at;
  }
  return changes && hunks;
}

/** Undefined when both changed the same lines, or lines that touch. */
function mergeLines(base: string, mine: string, theirs: string): string | undefined {
  const lines = base.split("\n");
  const [own, other] = [mine, theirs].map((text) => listHunks(lines, text.split("\n")));
  if (!own || !other) return undefined;
  const hunks = [...own, ...other.filter((hunk) => !own.some((one) => isSame(one, hunk)))];
  hunks.sort((one, next) => one.from - next.from);
  if (hunks.some(({ from }, at) => from <= (hunks[at - 1]?.to ?? -1))) return undefined;
  return hunks.reduceRight((now, { from, to, lines: put }) => now.toSpliced(from, to - from, ...put), lines).join("\n");
}

/** Undefined unless it is a list whose items each have a name of their own. */
function indexItems(list: unknown): Map<string, unknown> | undefined {
  if (!Array.isArray(list)) return undefined;
  const items = new Map(list.map((item) => [nameItem(item) ?? "", item]));
  return items.size === list.length && !items.has("") ? items : undefined;
}

/** The order of the side that moved items, with the other's new items after their neighbours. Undefined if both did. */
function mergeOrder(base: string[], mine: string[], theirs: string[]): string[] | undefined {
  const isShared = (name: string): boolean => [base, mine, theirs].every((names) => names.includes(name));
  const [old, own, other] = [base, mine, theirs].map((names) => names.filter(isShared));
  const isMoved = !isSame(own, old);
  if (isMoved && !isSame(other, old) && !isSame(other, own)) return undefined;
  const [order, rest] = isMoved ? [[...mine], theirs] : [[...theirs], mine];
  rest.forEach((name, at) => {
    if (!order.includes(name)) order.splice(order.indexOf(rest[at - 1] as string) + 1, 0, name);
  });
  return order;
}

/** Keeps the changes of both sides. Where they clash the draft's stand, unless `takesTheirs` says otherwise. */
export function mergeDefinitions(
  sides: Record<"base" | "mine" | "theirs", Definition>,
  takesTheirs: (place: Place) => boolean = () => false,
): { value: Definition; differences: Difference[] } {
  const differences: Difference[] = [];

  function mergeItems(base: unknown, mine: unknown, theirs: unknown, place: Place): unknown[] | undefined {
    const [old, own, other] = [base ?? [], mine, theirs].map(indexItems);
    if (!old || !own || !other) return undefined;
    const order = mergeOrder([...old.keys()], [...own.keys()], [...other.keys()]);
    const items = order?.map((item) => merge(old.get(item), own.get(item), other.get(item), [...place, { item }]));
    return items?.filter((item) => item !== undefined);
  }

  function merge(base: unknown, mine: unknown, theirs: unknown, place: Place): unknown {
    if (isSame(theirs, base) || isSame(theirs, mine)) return mine;
    if (isRecord(mine) && isRecord(theirs)) {
      const [old, own, other] = [isRecord(base) ? base : {}, mine, theirs].map((one) => new Map(Object.entries(one)));
      const keys = Object.keys({ ...theirs, ...mine });
      const entries = keys.map((key) => [key, merge(old?.get(key), own?.get(key), other?.get(key), [...place, key])]);
      return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
    }
    const items = mergeItems(base, mine, theirs, place);
    if (items) return items;
    const isText = typeof base === "string" && typeof mine === "string" && typeof theirs === "string";
    const lines = isText ? mergeLines(base, mine, theirs) : undefined;
    const isClash = !isSame(mine, base) && lines === undefined;
    differences.push({ place, mine, theirs, isClash });
    return lines ?? (isClash && !takesTheirs(place) ? mine : theirs);
  }

  const merged = merge(withoutNotes(sides.base), withoutNotes(sides.mine), withoutNotes(sides.theirs), []);
  return { value: withNotesOf(sides.mine, merged as Definition), differences };
}
