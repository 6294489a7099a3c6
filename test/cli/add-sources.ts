import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { parse } from "yaml";
import { applySteps } from "../../src/authoring/importing/apply.ts";
import { openSource } from "../../src/authoring/importing/open-source.ts";
import { planAdding } from "../../src/authoring/importing/plan.ts";
import { Project } from "../../src/engine/project.ts";
import { makeFolder } from "../rig/project.ts";

export const markdown = (name, more = "") =>
  `---\nname: ${name}\ndescription: Does ${name}\n${more}\n---\nYou are ${name}.\n`;

export const REFUND = {
  name: "refund",
  input_schema: { type: "object", properties: { amount: { type: "number", maximum: 500 } } },
  action: { type: "http", method: "POST", url: "https://shop.example.com/refunds", auth_ref: "shop" },
  approval: "human",
  max_amount: 200,
};

export const BILLING = {
  description: "Settles bills",
  system_prompt: "You settle bills.",
  tools: [REFUND],
  credential_slots: [{ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: ["shop.example.com"] }],
};

export const makeProject = (settings = {}, files = {}) =>
  makeFolder({ "dept.yaml": { model: "ollama/none", ...settings }, ...files });

export const manifestIn = (dir, slug) => parse(readFileSync(join(dir, "agents", slug, "agent.yaml"), "utf8"));

/** Every path under a folder, with a file's text. */
export function contentsOf(dir) {
  const entries = readdirSync(dir, { recursive: true, withFileTypes: true });
  const pathOf = ({ parentPath, name }) => join(parentPath, name);
  return Object.fromEntries(entries.map((one) => [pathOf(one), one.isFile() && readFileSync(pathOf(one), "utf8")]));
}

/** What `dept add` does, in this process. `apply` writes the plan. */
export async function planFor(dir, source, choice = {}) {
  const project = await Project.load({ dir, env: {} });
  onTestFinished(() => project.close());
  const opened = await openSource(project, source, {
    base: dir,
    isOperator: true,
    signal: new AbortController().signal,
  });
  const plan = await planAdding(project, opened, choice);
  const agents = plan.steps.map(({ preview }) => preview);
  return { ...plan, agents, apply: (consent = {}) => applySteps(project, undefined, plan.steps, consent) };
}

export async function addTo(dir, source, choice) {
  const plan = await planFor(dir, source, choice);
  await plan.apply();
  return plan;
}
