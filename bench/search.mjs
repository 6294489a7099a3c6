// node bench/search.mjs [--store sqlite|postgres] [--runs 100000]
// How long `GET /runs?search=` takes over HTTP among many runs, and then the home view on the same store. Exits 1 on a miss.
import { measureHome } from "./home.mjs";
import { FIRST_ORDER, listFiles, SMALL_CALLER } from "./many-runs.mjs";
import { measureOnManyRuns } from "./on-many-runs.mjs";
import { startServer } from "./server.mjs";

const TARGET_MS = 200;
const ROUNDS = 21;
const PAGE = 50;

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);

/** Each has its query, the fewest and the most runs that it must find, and whether the small caller sends it. */
const SEARCHES = {
  "A rare word: the oldest order's number": [{ search: `#${FIRST_ORDER}` }, 1, 1],
  "A word in most runs": [{ search: "order" }, PAGE, PAGE],
  "Two common words": [{ search: "refund payment" }, PAGE, PAGE],
  "Two common words that no run has together": [{ search: "invoice broken" }, 0, 0],
  "A word in one run of twelve": [{ search: "kettle" }, PAGE, PAGE],
  "The start of a word": [{ search: "ord" }, PAGE, PAGE],
  "The start of a number that no run has whole": [{ search: "500000" }, PAGE, PAGE],
  "A pasted sentence": [{ search: "I was charged twice for order" }, PAGE, PAGE],
  "A common word, in a week two months ago": [{ search: "order", since: daysAgo(67), until: daysAgo(60) }, PAGE, PAGE],
  "A common word, of one team's failed runs": [{ search: "order", name: "billing", status: "failed" }, 1, PAGE],
  "A common word, as a caller with few runs": [{ search: "order" }, 1, PAGE, true],
};

async function measure(server, [query, fewest, most], token) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const before = performance.now();
    const { runs } = await (await server.send("GET", `/runs?${new URLSearchParams(query)}`, undefined, token)).json();
    times.push(performance.now() - before);
    if (runs.length < fewest || runs.length > most) throw new Error(`"${query.search}" found ${runs.length} runs`);
  }
  times.sort((a, b) => a - b);
  return [0.5, 0.95].map((share) => times[Math.floor(ROUNDS * share)]);
}

async function measureAll(store, { indexSeconds }) {
  console.log(`  Indexing them all, as an upgrade does: ${indexSeconds.toFixed(1)} s`);
  const server = await startServer(listFiles(), { DEPT_STORE: store });
  try {
    await (await server.send("PUT", "/exposure/support")).dump();
    const terms = { external: SMALL_CALLER, requests_per_minute: 1e6 };
    const { token } = await (await server.send("POST", "/grants/support", terms)).json();
    for (const [label, search] of Object.entries(SEARCHES)) {
      const [median, slow] = await measure(server, search, search[3] ? token : undefined);
      const verdict = `at most ${TARGET_MS}: ${slow <= TARGET_MS ? "met" : "MISSED"}`;
      console.log(
        `  ${label}: the median ${median.toFixed(0)} ms, the 95th percentile ${slow.toFixed(0)} ms  (${verdict})`,
      );
      if (slow > TARGET_MS) process.exitCode = 1;
    }
  } finally {
    await server.stop();
  }
}

await measureOnManyRuns(async (store, filling) => {
  await measureAll(store, filling);
  await measureHome(store);
});
