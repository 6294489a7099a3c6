// The project whose runs are in the kept stores. Their pinned definitions need these replies and this port for good.
import { setTimeout as sleep } from "node:timers/promises";
import { call, startModel } from "../rig/model-server.ts";
import { driver, MODES } from "../rig/modes.ts";
import { writeFiles } from "../rig/project.ts";
import { startTools } from "../rig/tool-server.ts";

const TOOLS_PORT = 17_421;
const slugOf = (mode) => mode.replace(" ", "-");

export const TEAMS = [...MODES.map(({ mode }) => slugOf(mode)), "second"];
export const KEY = "dummy-key-of-the-kept-stores";

/** Tests that need the port take turns. */
async function toolsAtTheirPort(handlers) {
  for (;;) {
    try {
      return await startTools(handlers, TOOLS_PORT);
    } catch (error) {
      if (error.code !== "EADDRINUSE") throw error;
      await sleep(200);
    }
  }
}

/** In every team "first" answers, and "second" calls `email`, then the gated `refund`, and answers. */
export async function startServers(dir, { handlers, first = "Answer of first" } = {}) {
  const bosses = MODES.map(({ mode, script = [] }) => [`boss-${slugOf(mode)}`, driver(...script)]);
  const others = Object.assign({}, ...MODES.map((mode) => mode.others));
  const second = [call("email"), call("refund", { amount: 40 }), "Answer of second"];
  const model = await startModel({ ...Object.fromEntries(bosses), ...others, first, second });
  const tools = await toolsAtTheirPort(handlers);
  writeFiles(dir, {
    "dept.yaml": {
      model: "lab/small",
      providers: { lab: { base_url: `${model.url}/v1` } },
      prices: { "lab/small": { input: 1, output: 2 } },
      network: { allow_private: [tools.host] },
    },
  });
  return { model, tools };
}

export function definitionsFor({ tool, url, host }) {
  const agent = (slug, more) => [
    `agents/${slug}.yaml`,
    { description: `Does ${slug}`, system_prompt: `You are ${slug}.`, ...more },
  ];
  const actionOf = (name) => ({ url: `${url}/${name}/{vars.job}`, auth_ref: "shop" });
  const input_schema = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };
  const second = {
    tools: [
      tool("email", { action: actionOf("email") }),
      tool("refund", { action: actionOf("refund"), approval: "human", max_amount: 100, input_schema }),
    ],
    credential_slots: [{ ref: "shop", env: "SHOP_KEY", allowed_hosts: [host] }],
  };
  const teams = MODES.flatMap(({ mode, team, boss }) => {
    const [department, slug] = [team(["first", "second"]), `boss-${slugOf(mode)}`];
    const leader = department.members.find(({ alias }) => alias === "boss");
    if (leader) leader.agent = slug;
    return [[`departments/${slugOf(mode)}.yaml`, department], ...(leader ? [agent(slug, boss)] : [])];
  });
  return Object.fromEntries([agent("first"), agent("relay"), agent("second", second), ...teams]);
}
