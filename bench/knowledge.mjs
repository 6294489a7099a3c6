// node bench/knowledge.mjs [files]: 10,000 passages of made-up words, searched by a scripted model's tool calls.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { open } from "dept-agents";

const PASSAGES = 10_000;
const WORDS = 120;
const VOCABULARY = 30_000;
const SEARCHES = 40;
const files = Number(process.argv[2] ?? 500);

let seed = 1;
const random = () => {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
};
/** As in real text, a word is about as common as one over its rank, so many queries match most passages. */
const word = () => `w${Math.floor(VOCABULARY ** random()).toString(36)}`;
const words = (length) => Array.from({ length }, word).join(" ");

const dir = mkdtempSync(join(tmpdir(), "dept-bench-"));
function write(number, more = "") {
  const sections = Array.from({ length: PASSAGES / files }, () => `## ${words(3)}\n\n${words(WORDS)}\n\n`);
  mkdirSync(join(dir, "docs", `${number % 20}`), { recursive: true });
  writeFileSync(join(dir, "docs", `${number % 20}`, `${number}.md`), sections.join("") + more);
}
for (let number = 0; number < files; number++) write(number);

/** Gives the milliseconds from the end of the model's reply to its next request: the whole call, with its journal. */
async function timeSearches(queries) {
  const times = [];
  let repliedAt;
  const model = {
    scripted: true,
    async stream({ turn, messages }) {
      if (turn > 0) {
        times.push(performance.now() - repliedAt);
        const [{ text }] = messages.at(-1).results;
        if (!text.includes("; passage ")) throw new Error(`A search found nothing: ${text}`);
      }
      const input = JSON.stringify({ query: queries[turn] });
      const part =
        turn < queries.length
          ? { type: "call", id: "", tool: "search_knowledge", input }
          : { type: "text", text: "Done" };
      repliedAt = performance.now();
      return { parts: [part], finish: "stop" };
    },
  };
  const dept = await open({
    dir,
    env: {},
    models: { "bench/scripted": model },
    project: { model: "bench/scripted", prices: { "bench/scripted": { input: 0, output: 0 } } },
    agents: { reader: { system_prompt: "You search.", knowledge: "docs", context_window: 1_000_000 } },
  });
  const run = await dept.run("reader", "Go", { limits: { max_turns: 100, max_tokens: 100_000_000 } });
  const { status, reason } = await run.result();
  await dept.close();
  if (status !== "completed") throw new Error(`The run fell short: ${reason?.message}`);
  return times;
}

try {
  const [indexMs, ...searches] = await timeSearches(Array.from({ length: SEARCHES + 1 }, () => words(6)));
  const [reopenMs] = await timeSearches([words(6)]);
  write(0, "zeppelin\n");
  const [oneChangedMs] = await timeSearches(["zeppelin"]);
  searches.sort((a, b) => a - b);
  const [searchMs, slowSearchMs] = [0.5, 0.95].map((share) => searches[Math.floor(SEARCHES * share)]);
  console.log(JSON.stringify({ passages: PASSAGES, files, indexMs, searchMs, slowSearchMs, reopenMs, oneChangedMs }));
} finally {
  rmSync(dir, { recursive: true });
}
