import { humanize } from "../../editing/labels.ts";
import { readHints, type Schema } from "./schema.ts";

export interface Section {
  title: string;
  about?: string;
  /** The manifest's keys that it edits. */
  keys: string[];
  /** It starts open even when none of its keys is set. */
  isBasic?: boolean;
}

/** These change nothing, so they have no field. */
const HIDDEN_KEYS = ["$schema", "kind"];

const FIRST: Section[] = [
  { title: "Agent", about: "What it is called, and its one job.", keys: ["name", "description"], isBasic: true },
  {
    title: "Prompt",
    about: "What the model is told before every task.",
    keys: ["system_prompt", "ask_user"],
    isBasic: true,
  },
  {
    title: "Remote agent",
    about: "Dept bounds what it sends and how long it waits, but not what the other side does or spends.",
    keys: ["remote"],
  },
  {
    title: "Coding agent",
    about: "Dept cannot bound what it spends, or what it does without asking.",
    keys: ["coding_agent", "approval"],
  },
  { title: "Tools", about: "All that it can do beside answering.", keys: ["tools", "must_call"], isBasic: true },
];

const LAST: Section[] = [
  {
    title: "Credentials",
    about: "Each names a key or a sign-in, which you give under Keys once you have saved. No model sees it.",
    keys: ["credential_slots"],
  },
  {
    title: "Model",
    about: "Left empty, it uses the project's.",
    keys: [
      "model",
      "fallback_models",
      "max_output_tokens",
      "context_window",
      "compact_at_tokens",
      "temperature",
      "reasoning",
      "file_parts",
      "provider_options",
    ],
  },
  {
    title: "Answer",
    about: "Plain text, unless you declare fields. A workflow can branch on those.",
    keys: ["output_schema", "output_optional", "output_files"],
  },
  { title: "Guardrails", about: "They run on every hop, in any department.", keys: ["guardrails"] },
  { title: "Subagents", about: "Other agents that it may start in the background.", keys: ["sub_agents"] },
];

/**
 * The form, from top to bottom. A key that is not listed above, such as a kit's, joins the section that its schema
 * names, or else gets one of its own. New sections go in the middle.
 */
export function listSections({ properties = {} }: Schema): Section[] {
  const sections = structuredClone([...FIRST, ...LAST]);
  const placed = [...HIDDEN_KEYS, ...sections.flatMap(({ keys }) => keys)];
  for (const [key, schema] of Object.entries(properties)) {
    if (placed.includes(key)) continue;
    const wanted = readHints(schema).section ?? { title: schema.title ?? humanize(key), about: schema.description };
    const existing = sections.find(({ title }) => title === wanted.title);
    if (existing) existing.keys.push(key);
    else sections.splice(-LAST.length, 0, { ...wanted, keys: [key] });
  }
  return sections;
}
