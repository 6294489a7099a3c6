import { posix } from "node:path";
import { refuse } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import { parseFrontMatter } from "../../definitions/parse/front-matter.ts";
import { credentialSlot } from "../../definitions/schemas/common.ts";
import type { Contents } from "./candidate.ts";
import { asText, buildManifest, describeUnusedKeys, type Files } from "./candidate.ts";
import type { Tree } from "./tree.ts";

const EXTENSION = "cloud.findagent";
const INSTRUCTIONS = "skills/instructions/SKILL.md";
/** They only describe a slot to its buyer. */
const SLOT_LABELS = ["label", "description", "type", "required"];

const PARTS = {
  "mcp.json": "only dept.yaml can declare a server. Declare it there, and name it in the agent's mcp_servers.",
  "findagent.json": "Dept runs no code from a package.",
  hooks: "Dept runs no code from a package.",
  scripts: "Dept runs no code from a package.",
  bin: "Dept runs no code from a package.",
  commands: "Dept has no slash commands.",
  agents: "each of these is added as an agent of its own.",
};

const asRecord = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {});

export function isPlugin({ $schema, extensions }: Record<string, unknown>): boolean {
  return asText($schema)?.includes("agent-plugins.org/") === true || EXTENSION in asRecord(extensions);
}

function toSlot(slot: unknown, leftOut: string[]): unknown {
  if (!isRecord(slot)) return slot;
  const isKnown = (key: string): boolean => Object.hasOwn(credentialSlot.shape, key);
  const others = Object.keys(slot).filter((key) => !isKnown(key) && !SLOT_LABELS.includes(key));
  leftOut.push(...describeUnusedKeys(`The slot ${asText(slot.ref)}'s`, others));
  if (slot.required === false) leftOut.push(`That the slot ${asText(slot.ref)} is optional: a run needs its key.`);
  return Object.fromEntries(Object.entries(slot).filter(([key]) => isKnown(key)));
}

/** An Agent Plugins package. Its tools are carried as they are: an unknown key may be a gate, so it is an error. */
export async function fromPlugin(tree: Tree, path: string, plugin: Record<string, unknown>): Promise<Contents> {
  const at = (part: string): string => posix.join(posix.dirname(path), part);
  const { [EXTENSION]: own, ...extensions } = asRecord(plugin.extensions);
  const { actions, ...settings } = asRecord(own);
  const { tools, credential_slots: slots, guardrails, ...others } = asRecord(actions);
  const leftOut = [
    ...Object.entries(PARTS).flatMap(([part, why]) => (tree.stat(at(part)) ? `${part}: ${why}` : [])),
    ...describeUnusedKeys("The extension", Object.keys(extensions)),
    ...describeUnusedKeys(EXTENSION, Object.keys({ ...settings, ...others })),
  ];
  const skills: Files = tree.stat(at("skills"))?.isDirectory() ? tree.copy(at("skills"), "skills", leftOut) : new Map();
  const instructions = skills.delete(INSTRUCTIONS) ? await tree.text(at(INSTRUCTIONS)) : "";
  for (const file of skills.keys()) {
    if (!file.startsWith("skills/instructions/")) continue;
    skills.delete(file);
    leftOut.push(`${file}: only the SKILL.md of the instructions is read.`);
  }
  const description = asText(plugin.description);
  const prompt = asText(parseFrontMatter(instructions)?.body ?? instructions) ?? description;
  if (!prompt) refuse("The package has no instructions.", `Write them in ${INSTRUCTIONS}.`);
  if (!instructions) leftOut.push(`${INSTRUCTIONS}: there is none, so the description is the prompt.`);
  const definition = {
    name: asText(plugin.name),
    description,
    system_prompt: `${prompt}\n`,
    skills: skills.size > 0 ? "skills" : undefined,
    tools,
    credential_slots: Array.isArray(slots) ? slots.map((slot) => toSlot(slot, leftOut)) : slots,
    guardrails,
  };
  return { ...buildManifest(definition, skills), leftOut, folders: [at("skills")] };
}
