// Measures the page in Chromium, on a `dept serve` of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { chromium } from "playwright-core";

const [port] = process.argv.slice(2);
/** Each is six events. */
const STEPS = 834;
const FRAMES = 240;
/** A fast turn of the wheel: 3,600 pixels a second. */
const PX_A_FRAME = 60;

const aliases = ["writer", "checker"];
const files = {
  "dept.json": {
    model: "lab/bench",
    providers: { lab: { base_url: `http://127.0.0.1:${port}/v1` } },
    prices: { "lab/bench": { input: 1, output: 2 } },
  },
  ...Object.fromEntries(aliases.map((slug) => [`agents/${slug}.json`, { system_prompt: `You are the ${slug}.` }])),
  "departments/pair.json": {
    members: aliases.map((alias) => ({ alias, agent: alias })),
    topology: { pattern: "pipeline" },
  },
  "departments/long.json": {
    members: aliases.map((alias) => ({ alias, agent: alias })),
    orchestration: {
      mode: "workflow",
      steps: Array.from({ length: STEPS }, (_, at) => ({ id: `s${at}`, member: aliases[at % 2] })),
    },
  },
};

const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
  ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
);
const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
if (!executablePath) throw new Error("No Chromium is on PATH. Install it, or set CHROMIUM to its path.");
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});

const dir = mkdtempSync(join(tmpdir(), "dept-bench-"));
for (const [file, value] of Object.entries(files)) {
  mkdirSync(dirname(join(dir, file)), { recursive: true });
  writeFileSync(join(dir, file), JSON.stringify(value));
}
const cli = process.env.DEPT_CLI || fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const server = spawn(process.execPath, [cli, "-C", dir, "serve", "--port", "0", "--json"], {
  env: {},
  stdio: ["ignore", "pipe", "ignore"],
});
const { url, admin_token } = JSON.parse((await once(server.stdout, "data"))[0]);

/** Gives `work` a page in a new profile, which is signed in and has nothing in its cache. */
async function withPage(work) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 820 } });
  await context.request.get(`${url}/?token=${admin_token}`);
  const page = await context.newPage();
  // A new profile's processes take a while to start, which is no cost of the page.
  await page.goto(`${url}/healthz`);
  await page.waitForTimeout(1000);
  return work(page).finally(() => context.close());
}

/** From the start of the navigation to the frame after the one that first holds all of `selectors`. */
async function open(page, view, ...selectors) {
  await page.addInitScript((wanted) => {
    window.shown = new Promise((resolve) => {
      const isShown = () => wanted.every((selector) => document.querySelector(selector));
      const look = () => requestAnimationFrame(isShown() ? () => resolve(performance.now()) : look);
      look();
    });
  }, selectors);
  await page.goto(url + view, { waitUntil: "commit" });
  return page.evaluate(() => window.shown);
}

async function scroll([frames, step]) {
  const box = document.querySelector('[aria-label="Timeline"]');
  const times = [];
  while (times.length <= frames) {
    times.push(await new Promise(requestAnimationFrame));
    box.scrollTop += step;
  }
  if (box.scrollTop < frames * step) throw new Error("The timeline did not scroll");
  return times.slice(1).map((time, at) => time - times[at]);
}

/** All that the view loads but its data. */
async function kilobytesOf(page, view) {
  const bodies = [];
  page.on("response", (response) => response.url().includes("/api/") || bodies.push(response.body()));
  // The heading comes with the view's own code, and any part that is loaded later shows that it is loading.
  await open(page, view, "main h1", "main:not(:has(.loading))");
  return (await Promise.all(bodies)).reduce((sum, body) => sum + gzipSync(body).length, 0) / 1000;
}

try {
  const run = await fetch(`${url}/api/v1/runs?wait=true`, {
    method: "POST",
    headers: { authorization: `Bearer ${admin_token}` },
    body: JSON.stringify({ name: "long", input: "Go" }),
  }).then((response) => response.json());
  if (run.status !== "completed" || run.last_event_id < 5000) throw new Error("The run fell short");
  // Only the run's last event makes its status good.
  const view = `/runs/${run.run_id}`;
  const ended = '[role="status"] [data-tone="good"]';
  const figures = { events: run.last_event_id };
  figures.teamMs = await withPage((page) => open(page, view, ended, ".box", ".reply"));
  await withPage(async (page) => {
    figures.timelineMs = await open(page, `${view}/timeline`, ended, ".timeline li");
    const frames = (await page.evaluate(scroll, [FRAMES, PX_A_FRAME])).sort((a, b) => a - b);
    Object.assign(figures, { medianFrameMs: frames[FRAMES / 2], slowFrameMs: frames[FRAMES * 0.95] });
  });
  const views = ["/departments", "/departments/pair", "/agents/writer", "/chat/pair", "/runs/{id}", "/inbox", "/usage"];
  for (const one of views) figures[one] = await withPage((page) => kilobytesOf(page, one.replace("{id}", run.run_id)));
  console.log(JSON.stringify(figures));
} finally {
  await browser.close();
  server.kill("SIGKILL");
  await once(server, "exit");
  rmSync(dir, { recursive: true });
}
