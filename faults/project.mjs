import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { MAX_PAID, OUTPUT_TOKENS, USD_PER_TOKEN } from "./jobs.mjs";
import { MODES } from "./modes.mjs";

/** Each process has dummy keys of its own, by which the mock servers know who is calling. */
export const keysOf = (name) => ({ LAB_KEY: `dummy-model-key.${name}`, SHOP_KEY: `dummy-shop-key.${name}` });
export const senderOf = ({ authorization }) => authorization.split(".")[1];

function toolsAt(host, dailyCredit) {
  const tool = (name, more) => ({
    name,
    input_schema: { type: "object", properties: { deed: { type: "string" }, amount: { type: "number" } } },
    action: { type: "http", method: "POST", url: `http://${host}/${name}`, auth_ref: "shop" },
    approval: "none",
    ...more,
  });
  return {
    credential_slots: [{ ref: "shop", env: "SHOP_KEY", allowed_hosts: [host] }],
    tools: [
      tool("look", { annotations: { readOnlyHint: true } }),
      tool("send"),
      tool("upsert", { annotations: { idempotentHint: true } }),
      tool("refund", { approval: "human" }),
      tool("pay", { max_amount: MAX_PAID }),
      tool("credit", { max_amount: { per_day: dailyCredit } }),
    ],
  };
}

export function writeProject(dir, { model, tools, plan }) {
  const agents = {
    boss: {},
    relay: {},
    spawner: { sub_agents: { enabled: true, max_iterations: 12, max_budget_usd: 5 } },
    first: {},
    second: toolsAt(tools.host, plan.dailyCredit),
  };
  const write = (file, content) => {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), stringify(content, { aliasDuplicateObjects: false }));
  };
  write("dept.yaml", {
    model: "lab/free",
    providers: { lab: { base_url: `http://${model.host}/v1`, api_key_env: "LAB_KEY" } },
    prices: { "lab/free": { input: 0, output: 0 }, "lab/dear": { input: 0, output: USD_PER_TOKEN * 1e6 } },
    network: { allow_private: [tools.host] },
    max_daily_usd: plan.dailyUsd,
  });
  for (const [slug, more] of Object.entries(agents)) {
    const manifest = { description: `Does ${slug}`, system_prompt: `You are ${slug}.` };
    write(`agents/${slug}.yaml`, { ...manifest, max_output_tokens: OUTPUT_TOKENS, ...more });
  }
  for (const [mode, { team }] of Object.entries(MODES)) write(`departments/${mode}.yaml`, team);
}
