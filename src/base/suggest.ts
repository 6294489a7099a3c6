import { closest, distance } from "fastest-levenshtein";

const MAX_LISTED = 24;

/** The remedy for a name that is not known: the nearest one, if any is near, and the valid ones. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) return "There are none to choose from.";
  const choices = `Choose from: ${known.slice(0, MAX_LISTED).join(", ")}${known.length > MAX_LISTED ? ", ..." : "."}`;
  const typed = name.slice(0, 100).toLowerCase();
  const nearest = closest(typed, known);
  const isNear = distance(typed, nearest) <= Math.max(2, nearest.length / 2);
  return isNear ? `Did you mean "${nearest}"? ${choices}` : choices;
}
