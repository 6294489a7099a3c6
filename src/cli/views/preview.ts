import { describeRequests } from "../../authoring/importing/describe-requests.ts";
import type { ImportPlan, Preview } from "../../authoring/importing/plan.ts";
import { plural, spellOut } from "../../base/text.ts";
import { oneLine } from "../output.ts";

const CHANGES = { new: "new", update: "an update", none: "up to date" };

/** Each item is one line with nothing unseen in it, so a source cannot pass its own text off as Dept's. */
function formatSections(sections: Record<string, string[]>): string[] {
  return Object.entries(sections).flatMap(([title, items]) =>
    items.map((item, index) => `  ${(index === 0 ? title : "").padEnd(10)}${spellOut(item)}`),
  );
}

function describeServer({ command, args = [], env = {}, url, headers = {} }: NonNullable<Preview["server"]>): string[] {
  const quote = (word: string): string => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word));
  const given = Object.entries({ ...env, ...headers }).flatMap(([name, value]) =>
    typeof value === "string" ? `with ${name}=${quote(value)}` : [],
  );
  return [`an MCP server in dept.yaml: ${url ?? [command ?? "", ...args].map(quote).join(" ")}`, ...given];
}

function listLines({ slug, change, description, wants, files, ...preview }: Preview): string[] {
  const title = `${slug} (${CHANGES[change]})`;
  if (change === "none") return [preview.edited.length > 0 ? `${title}, and your edits are kept` : title];
  const access = formatSections({
    Hosts: wants.hosts,
    Keys: wants.keys.map(({ name, hosts }) => `${name}, for ${hosts.join(", ") || "its programs"}`),
    ...describeRequests({ wants, format: preview.format }),
    Declares: preview.server ? describeServer(preview.server) : [],
    Also: wants.other,
  });
  return [
    description ? `${title}: ${oneLine(description, 100)}` : title,
    ...(access.length > 0 ? access : ["  It wants no host, key or write."]),
    ...formatSections({
      Brings: files.length > 1 ? [`${plural(files.length - 1, "file")} of knowledge or skills`] : [],
      "Left out": preview.left_out,
      Warning: preview.warnings,
      Wider: preview.widens.map((phrase) => `It ${phrase}.`),
      Replaces: preview.edited.map((file) => `your edit of ${file}`),
    }),
  ];
}

export function describePlan({ source, commit, steps, skipped, notes }: ImportPlan): string {
  const refusals = skipped.map(({ path, reason }) => [
    `${spellOut(path)} (cannot be added)`,
    ...formatSections({ Because: reason.split("\n").map((line) => line.trim()) }),
  ]);
  const blocks = [
    ...steps.map(({ preview }) => listLines(preview)),
    ...refusals,
    ...(notes.length > 0 ? [notes.map(spellOut)] : []),
  ].map((lines) => lines.join("\n"));
  return [`From ${spellOut(source)}${commit ? ` at ${commit}` : ""}`, ...blocks].join("\n\n");
}
