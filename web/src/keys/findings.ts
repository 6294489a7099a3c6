import type { Answer } from "../api.ts";

export type ModelReport = Answer<"POST /models/check">["models"][number];
type Checks = ModelReport["checks"];
type Topic = keyof Checks;

export interface Finding {
  topic: string;
  level: "ok" | "warning" | "fault";
  sentence: string;
  /** The server's own words, and its remedy. */
  detail?: string;
}

const SENTENCES: { [Name in Topic]-?: Partial<Record<NonNullable<Checks[Name]>["verdict"], string>> } = {
  key: {
    missing: "Its key is not set.",
    refused: "The provider refused the key. Check that it was copied whole, and that it may use this model.",
    accepted: "The key works.",
  },
  call: {
    answered: "The model answers.",
    failed: "The call failed.",
    timed_out: "The model did not answer in time.",
    stopped: "A spending limit kept the call from being made.",
    not_made: "The model cannot be called.",
  },
  tool_calls: {
    called: "It can use tools, and so work in a team.",
    wrong_call: "It used a tool wrongly.",
    words: "It answered in words when it was asked to use a tool.",
    no_answer: "It did not use the tool that it was given.",
    unsupported: "It cannot use tools.",
  },
  window: { unknown: "It is not known how much text it can read at once." },
  price: {
    unknown: "Its price is not known, so no budget could limit it, and it is not called.",
    free: "It costs nothing.",
  },
  usage: { estimated: "The provider does not count tokens, so costs are estimates." },
};

/** In place of remedies that speak of files and flags. */
const REMEDIES: Record<string, string | undefined> = {
  "window unknown": "That matters only in long tasks. If you know it, set Context window in each agent.",
  "call timed_out": "A local model may still be loading. Check again in a minute.",
};

const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

function describeOther(topic: Topic, text: string): string | undefined {
  if (topic === "price") return `It costs ${text}.`;
  return topic === "window" ? `At once it can read ${text}.` : undefined;
}

/** The worst first. What was not tried is left out, and so is a failed call that the key explains. */
export function listFindings(checks: Checks): Finding[] {
  const findings = Object.entries(checks).flatMap(([name, { level, verdict, text, remedy }]): Finding[] => {
    const topic = name as Topic;
    const own = (SENTENCES[topic] as Record<string, string | undefined>)[verdict];
    const sentence = own ?? describeOther(topic, text);
    if (level === "unchecked" || !sentence || (topic !== "key" && checks.key?.level === "fault")) return [];
    const quoted = own && verdict !== "unknown" ? `${capitalize(text).replace(/\.$/, "")}.` : "";
    const detail =
      level === "ok" || topic === "key"
        ? undefined
        : `${quoted} ${REMEDIES[`${topic} ${verdict}`] ?? remedy ?? ""}`.trim();
    return [{ topic, level, sentence, detail }];
  });
  return ["fault", "warning", "ok"].flatMap((level) => findings.filter((finding) => finding.level === level));
}
