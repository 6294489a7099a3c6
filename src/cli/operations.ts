import type { ApiListing } from "../authoring/importing/openapi/listing.ts";
import { groupByTag, matchesSearch, toSearchText } from "../authoring/importing/operation-search.ts";
import { plural } from "../base/text.ts";

const MAX_TAGS_TOLD = 100;

export function describeTags({ operations }: ApiListing): string {
  const tags = groupByTag(operations).map(([tag, { length }]) => `${tag} (${length})`);
  return `${tags.slice(0, MAX_TAGS_TOLD).join(", ")}${tags.length > MAX_TAGS_TOLD ? " and more" : ""}`;
}

/** An operation is one line, so that grep finds it. */
export function formatOperations({ title, operations, schemes }: ApiListing): string {
  const blocks = groupByTag(operations).map(([tag, tagged]) => {
    const width = Math.min(48, Math.max(...tagged.map(({ id }) => id.length)));
    const lines = tagged.map(({ id, method, path, summary }) =>
      `  ${id.padEnd(width)}  ${method} ${path}  ${summary}`.trimEnd(),
    );
    return [`${tag} (${tagged.length})`, ...lines].join("\n");
  });
  const ways = schemes.map(({ name, kind }) => `--auth ${name}: ${kind}`);
  const total = `${title || "It"} has ${plural(operations.length, "operation")}. Choose with --only <ids or tags>.`;
  return [...blocks, [total, ...ways].join("\n")].join("\n\n");
}

/** One list to search, of the tags and then every operation. Gives a symbol if the person leaves. */
export async function pickOperations({ operations, earlier }: ApiListing): Promise<string[] | symbol> {
  const { autocompleteMultiselect } = await import("@clack/prompts");
  const room = Math.max(30, (process.stderr.columns || 80) - 8);
  const entries = [
    ...groupByTag(operations).map(([tag, { length }]) => ({
      value: `tag:${tag}`,
      label: `All of ${tag} (${length})`,
      text: `all ${tag.toLowerCase()}`,
    })),
    ...operations.map((one) => ({
      value: one.id,
      label: `${one.method.padEnd(6)} ${one.id}  ${one.summary || one.path}`,
      text: toSearchText(one),
    })),
  ];
  const texts = new Map(entries.map(({ value, text }) => [value, text]));
  return autocompleteMultiselect({
    message: `Which of the ${plural(operations.length, "operation")}? A few work better than many.`,
    options: entries.map(({ value, label }) => ({
      value,
      label: label.length > room ? `${label.slice(0, room - 1).toWellFormed()}…` : label,
    })),
    filter: (search, { value }) => matchesSearch(texts.get(value) ?? "", search),
    initialValues: earlier?.only,
    required: true,
    maxItems: 15,
    output: process.stderr,
  });
}

export async function askBaseUrl(): Promise<string | symbol> {
  const { text } = await import("@clack/prompts");
  return text({
    message: "The description does not say where the API is. What is its base URL?",
    placeholder: "https://host/api/v1",
    validate: (typed = "") => (/^https?:\/\/\S+$/.test(typed.trim()) ? undefined : "Start it with https://."),
    output: process.stderr,
  });
}
