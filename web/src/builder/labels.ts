import type { Labeller } from "../editing/labels.ts";

export const LIMITS = {
  max_budget_usd: "Budget (USD)",
  timeout_secs: "Working seconds",
  max_tokens: "Tokens",
  max_hops: "Delegations",
  max_depth: "Depth",
  max_concurrent: "Tasks at once",
  max_turns: "Turns a task",
};

const GATES = { require_approval: "Needs approval", deny_tools: "Denied" };

/** By the key that holds them. The items of a list count as the list. */
const LABELS: Record<string, Record<string, string>> = {
  "": { name: "Name", description: "Description", members: "Members", topology: "Wiring", ...GATES },
  limits: LIMITS,
  topology: { pattern: "Wiring", edges: "May call", entry: "Who starts", hub: "The hub" },
  orchestration: { mode: "Driven by", input_schema: "Input schema", output: "Output", max_replan_depth: "Replans" },
  members: {
    use_when: "Use when",
    not_for: "Not for",
    on_failure: "If it fails",
    max_budget_usd: "Budget (USD)",
    timeout_secs: "Seconds a task",
    max_turns: "Turns a task",
    ...GATES,
  },
  steps: {
    id: "Step name",
    tool: "Does",
    ask: "Question",
    approve: "What is approved",
    by: "Who may decide",
    self: "They may decide their own runs",
    depends_on: "Waits for",
    when: "Only when",
    input: "Input",
    output: "Output",
    for_each: "List",
    max_concurrent: "Items at once",
    on_failure: "If it fails",
    expires_secs: "Expires (seconds)",
  },
  repeat: { max_iterations: "Most rounds", on_limit: "After those" },
};

const ITEMS = new Map([
  ["members", "member"],
  ["steps", "step"],
]);

export const labelDepartment: Labeller = (path) => {
  const key = path.at(-1);
  const holder = String(path.slice(0, -1).findLast((one) => typeof one === "string") ?? "");
  if (typeof key === "number") return ITEMS.get(String(path.at(-2)));
  const labels = Object.hasOwn(LABELS, holder) ? LABELS[holder] : undefined;
  return Object.entries(labels ?? {}).find(([one]) => one === key)?.[1];
};
