import type { ImportPlan, Preview } from "../../authoring/importing/plan.ts";
import { plural } from "../../base/text.ts";
import { oneLine, spellOut } from "../output.ts";

const CHANGES = { new: "new", update: "an update", none: "up to date" };

/** Each item is one line with nothing unseen in it, so a source cannot pass its own text off as Dept's. */
function section(title: string, items: string[]): string[] {
  return items.map((item, index) => `  ${(index === 0 ? title : "").padEnd(10)}${spellOut(item)}`);
}

function listLines({ slug, change, description, wants, files, ...preview }: Preview): string[] {
  const title = `${slug} (${CHANGES[change]})`;
  if (change === "none") return [preview.edited.length > 0 ? `${title}, and your edits are kept` : title];
  const gated = (gate: string | null): string =>
    gate === null ? "with no approval" : gate === "always" ? "after approval" : `after approval when ${gate}`;
  const access = [
    ...section("Hosts", wants.hosts),
    ...section(
      "Keys",
      wants.keys.map(({ name, hosts }) => `${name}, for ${hosts.join(", ") || "its programs"}`),
    ),
    ...section("Reads", wants.reads),
    ...section(
      "Writes",
      wants.writes.map(({ tool, request, gate }) => `${tool}${request ? ` (${request})` : ""}, ${gated(gate)}`),
    ),
    ...section("Also", wants.other),
  ];
  return [
    description ? `${title}: ${oneLine(description, 100)}` : title,
    ...(access.length > 0 ? access : ["  It wants no host, key or write."]),
    ...section("Brings", files.length > 1 ? [`${plural(files.length - 1, "file")} of knowledge or skills`] : []),
    ...section("Left out", preview.left_out),
    ...section("Warning", preview.warnings),
    ...section(
      "Wider",
      preview.widens.map((phrase) => `It ${phrase}.`),
    ),
    ...section(
      "Replaces",
      preview.edited.map((file) => `your edit of ${file}`),
    ),
  ];
}

export function describePlan({ source, commit, steps, skipped }: ImportPlan): string {
  return [
    `From ${spellOut(source)}${commit ? ` at ${commit}` : ""}`,
    ...steps.map(({ preview }) => listLines(preview).join("\n")),
    ...skipped.map(({ path, reason }) =>
      [
        `${spellOut(path)} (cannot be added)`,
        ...section(
          "Because",
          reason.split("\n").map((line) => line.trim()),
        ),
      ].join("\n"),
    ),
  ].join("\n\n");
}
