import { complete, measure } from "./measure.mjs";

const [port, shape, size] = process.argv.slice(2);
const range = (length) => Array.from({ length }, (_, index) => index);
const step = (index, more) => ({ id: `s${index}`, member: "worker", ...more });
const after = (index) => ({ depends_on: [`s${index}`], input: `steps.s${index}.output` });
const each = (for_each) => [step(0, { for_each })];

const SHAPES = {
  chain: (length) => range(length).map((index) => step(index, index > 0 && after(index - 1))),
  fan: (length) => {
    const branches = range(length - 1).map((index) => step(index));
    return [...branches, step("join", { depends_on: branches.map(({ id }) => id) })];
  },
  items: () => each("input.list"),
  expression: (length) => each(`[${"1,".repeat(length / 2)}1]`),
};

const aliases = ["worker", "spare"];
const definitions = {
  agents: Object.fromEntries(aliases.map((slug) => [slug, { system_prompt: "You do one piece of work." }])),
  departments: {
    graph: {
      members: aliases.map((alias) => ({ alias, agent: alias })),
      orchestration: { mode: "workflow", input_schema: { type: "object" }, steps: SHAPES[shape](Number(size)) },
    },
  },
};
const start = (dept) => dept.run("graph", shape === "items" ? { list: range(Number(size)) } : { topic: "Go" });

async function beRefused(dept) {
  const { message = "" } = await start(dept).then(
    async (run) => (await run.result()).reason ?? {},
    (error) => error,
  );
  if (!/at most 2000|max_steps/.test(message)) throw new Error(`The limit was not named: ${message}`);
}

const work = process.argv.includes("refused") ? beRefused : async (dept) => complete(await start(dept));
console.log(JSON.stringify(await measure(port, definitions, work)));
