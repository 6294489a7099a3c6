import { complete, measure } from "./measure.mjs";

const [port, runs, atOnce, mode] = process.argv.slice(2);
const specialists = ["billing", "shipping", "returns"];
const aliases = ["coordinator", ...specialists];
const definitions = {
  agents: Object.fromEntries(aliases.map((slug) => [slug, { system_prompt: `You are the ${slug} desk of a shop.` }])),
  departments: {
    hub: {
      members: aliases.map((alias) => ({ alias, agent: alias, use_when: `it is about ${alias}` })),
      topology: { pattern: "hub-orchestrator", hub: "coordinator" },
    },
  },
};

let left = Number(runs);
async function runInTurn(dept) {
  while (left-- > 0) {
    const run = await dept.run("hub", "Where is my order, and why was I charged twice?");
    const read = async () => {
      for await (const _event of run.events());
    };
    await Promise.all([complete(run), mode === "watched" && read()]);
  }
}

const work = (dept) => Promise.all(Array.from({ length: Number(atOnce) }, () => runInTurn(dept)));
console.log(JSON.stringify(await measure(port, definitions, work)));
