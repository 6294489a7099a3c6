import { groupBy } from "../../base/lists.ts";

interface Searchable {
  id: string;
  method: string;
  path: string;
  summary: string;
  tags: string[];
}

export const toSearchText = ({ id, method, path, summary, tags }: Searchable): string =>
  [id, method, path, summary, ...tags].join(" ").toLowerCase();

/** Every word must be there, in any order. */
export const matchesSearch = (text: string, search: string): boolean =>
  search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));

/** In the order of their names. */
export function groupByTag<Operation extends Searchable>(operations: Operation[]): [string, Operation[]][] {
  const tagged = operations.flatMap((operation) => operation.tags.map((tag) => ({ tag, operation })));
  return [...groupBy(tagged, ({ tag }) => tag)]
    .map(([tag, all]): [string, Operation[]] => [tag, all.map(({ operation }) => operation)])
    .sort(([a], [b]) => a.localeCompare(b, "en"));
}
