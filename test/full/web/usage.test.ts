import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { formatCsv } from "../../../web/src/usage/csv.ts";
import { listBars, readPeriod } from "../../../web/src/usage/range.ts";
import { pipeline, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { until } from "../../rig/server.ts";
import { expectSound, openPage } from "./browser.ts";

const ODD_MODEL = "lab/<b>big</b>;=1+1";
const counted = (prompt_tokens, completion_tokens) => ({ text: "Done.", usage: { prompt_tokens, completion_tokens } });

async function cellsIn(page, name) {
  const rows = await page.getByRole("region", { name }).locator("tbody tr").allInnerTexts();
  return rows.map((row) => row.split("\t").map((cell) => cell.trim()));
}

const figuresOf = (row) => [row.calls, row.input_tokens, row.output_tokens].map((n) => n.toLocaleString("en"));

test("UI10: the charts, the tables and the CSV hold the API's figures for any range, and say what is estimated or unpriced", async () => {
  // The replies and their counts are scripted.
  const rig = await setUp({
    replies: {
      drafter: counted(120_000, 9000),
      editor: counted(40_000, 3000),
      guesser: { text: "Done.", usage: null },
      stranger: counted(70_000, 500),
      free: counted(30_000, 100),
    },
    agents: { stranger: { model: ODD_MODEL }, free: { model: "lab/free" } },
    project: { prices: { "lab/small": { input: 1, output: 2 }, "lab/free": { input: 0, output: 0 } } },
    team: pipeline(["drafter", "editor"]),
  });
  const server = await startServer(rig);
  const page = await openPage(server, "/usage?period=nonsense");
  await page.getByRole("heading", { name: "No model was called in this period" }).waitFor();

  const now = Date.now();
  onTestFinished(() => void vi.useRealTimers());
  for (const [name, daysAgo] of [
    ["team", 45],
    ["team", 20],
    ["editor", 20],
    ["team", 3],
    ["drafter", 3],
    ["team", 2],
  ]) {
    vi.useFakeTimers({ toFake: ["Date"], now: now - daysAgo * 86_400_000, shouldAdvanceTime: true });
    expect((await rig.run("Go", { name })).result.status).toBe("completed");
  }
  vi.useRealTimers();
  const run = (name, token) => server.api("POST", "/runs?wait=true", { body: { name, input: "Go" }, token });
  for (const name of ["guesser", "stranger", "free"]) await run(name);
  await run("team", await server.admit("team", "shop"));

  const usage = async (query) => (await server.api("GET", `/usage?${query}`)).body.usage;
  // What cost nothing on a model that has a price today is too low.
  rig.redefine({ project: { prices: { "lab/small": { input: 1, output: 2 }, [ODD_MODEL]: { input: 1, output: 2 } } } });
  await until(async () => (await usage("")).some(({ unpriced }) => unpriced));
  const since = `since=${new Date(now - 29 * 86_400_000).toISOString().slice(0, 10)}`;
  await page.reload();
  for (const [by, keys] of [
    ["Department", ["name"]],
    ["Member", ["name", "member"]],
    ["Caller", ["caller"]],
    ["Model", ["model"]],
  ]) {
    await page.getByLabel("Group by").selectOption(by);
    await page.getByRole("columnheader", { name: by, exact: true }).waitFor();
    const rows = await usage(`${since}&by=${keys}`);
    const shown = await cellsIn(page, "Totals");
    expect(shown).toHaveLength(rows.length);
    for (const row of rows) {
      const name = [...new Set(keys.map((key) => row[key] ?? "Operator"))].join(" / ");
      const label = [name, row.estimated && "estimated", row.unpriced && "unpriced"].filter(Boolean).join(" ");
      const [, cost, ...figures] = shown.find(([first]) => first.replace(/\s+/g, " ") === label);
      expect(Number.parseFloat(cost.slice(1))).toBeCloseTo(row.cost_usd, 4);
      expect(cost.endsWith("assumed)")).toBe(row.assumed_usd > 0);
      expect(figures).toEqual(figuresOf(row));
    }
    if (by === "Member") await expectSound(page, "usage");
  }
  const labels = (await cellsIn(page, "Totals")).map(([label]) => label.replace(/\s+/g, " "));
  expect(labels).toEqual(["lab/small estimated", `${ODD_MODEL} unpriced`, "lab/free"]);

  const daily = await usage(`${since}&by=day,model`);
  const bars = await page
    .getByRole("img", { name: /^Tokens over time/ })
    .locator("rect")
    .allTextContents();
  const inBars = bars.map((title) => Number(title.split(": ")[1].replace(/\D/g, "")));
  expect(inBars.sort()).toEqual(daily.map((row) => row.input_tokens + row.output_tokens).sort());
  await page.getByText("The charts as a table").click();
  expect((await cellsIn(page, "Over time")).map((cells) => cells.slice(2)).sort()).toEqual(daily.map(figuresOf).sort());

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Export CSV" }).click(),
  ]);
  const lineOf = ({
    day,
    model,
    calls,
    input_tokens,
    output_tokens,
    cost_usd,
    estimated,
    unpriced = false,
    assumed_usd,
  }) =>
    [
      `"${day}"`,
      `"${model.replace(";=", ";'=")}"`,
      calls,
      input_tokens,
      output_tokens,
      cost_usd,
      estimated,
      unpriced,
      assumed_usd,
    ].join();
  expect(readFileSync(await download.path(), "utf8").split("\r\n")).toEqual([
    "\ufeffday,model,calls,input_tokens,output_tokens,cost_usd,estimated,unpriced,assumed_usd",
    ...daily.map(lineOf),
    "",
  ]);

  await page.getByLabel("Period").selectOption("all");
  expect(new URL(page.url()).search).toBe("?period=all&by=model");
  await page.reload();
  const [small] = (await usage("by=model")).filter(({ model }) => model === "lab/small");
  await page.getByRole("region", { name: "Totals" }).waitFor();
  expect((await cellsIn(page, "Totals"))[0].slice(2)).toEqual(figuresOf(small));

  // This range holds only the runs of 20 days ago, and the filter leaves one of them.
  const [from, to] = [21, 20].map((days) => new Date(now - days * 86_400_000).toISOString().slice(0, 10));
  await page.getByLabel("Group by").selectOption("Caller");
  await page.getByLabel("Period").selectOption("Choose dates");
  await page.getByLabel("From").fill(to);
  await page.getByLabel("To", { exact: true }).fill(from);
  await page.getByText("The range ends before it starts.").waitFor();
  await page.getByLabel("From").fill(from);
  await page.getByLabel("To", { exact: true }).fill(to);
  await page.getByLabel("Department").selectOption("editor");
  const expected = [["Operator", "$0.0460", "1", "40,000", "3,000"]];
  await expect.poll(() => cellsIn(page, "Totals"), { timeout: 10_000 }).toEqual(expected);
  await expectSound(page, "usage-dates");
  const [ranged] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Export CSV" }).click(),
  ]);
  expect(ranged.suggestedFilename()).toBe(`usage-by-caller-${from}-to-${to}.csv`);
  expect(
    readFileSync(await ranged.path(), "utf8")
      .split("\r\n")
      .slice(1),
  ).toEqual([`"${to}","",1,40000,3000,0.046,false,false,0`, ""]);
  await page.getByRole("region", { name: "Totals" }).getByRole("link", { name: "Operator" }).click();
  await page.getByRole("heading", { name: "Runs", exact: true }).waitFor();
  await expect.poll(() => page.locator("main a[href^='/runs/run_']").count(), { timeout: 10_000 }).toBe(1);
  await page.goBack();
  await expect.poll(() => cellsIn(page, "Totals"), { timeout: 10_000 }).toEqual(expected);

  const token = await server.admit("team", "other");
  expect((await server.api("GET", "/usage?caller=shop", { token })).body.usage).toEqual([]);
  expect((await server.api("GET", "/usage?model=lab/small", { token })).status).toBe(403);
}, 90_000);

test.each([
  ["2027-01-01T00:30Z", "last-month", { since: "2026-12-01", until: "2026-12-31" }, 31],
  ["2028-03-31T23:30Z", "last-month", { since: "2028-02-01", until: "2028-02-29" }, 29],
  ["2028-03-10T12:00Z", "month", { since: "2028-03-01" }, 10],
  ["2028-03-10T12:00Z", "all&since=0002-01-01&until=9999-01-01", { since: "0002-01-01", until: "9999-01-01" }, 3],
])("at %s, the period %s has its days", (now, period, range, bars) => {
  onTestFinished(() => void vi.useRealTimers());
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(now) });
  expect(readPeriod(new URLSearchParams(`period=${period}`)).range).toEqual(range);
  expect(listBars(range, [range.since < "2000" ? "2028-01-31" : range.since])).toHaveLength(bars);
});

test.each([
  ["=1+1", `"'=1+1"`],
  ["+1", `"'+1"`],
  ["-1", `"'-1"`],
  ["@SUM(A1)", `"'@SUM(A1)"`],
  [" ＝1", `"' ＝1"`],
  ["a\n=1", `"a\n'=1"`],
  ['a "b", c-d', `"a ""b"", c-d"`],
])("the text %j is no formula in the CSV", (model, cell) => {
  const row = {
    model,
    calls: 10,
    input_tokens: 100,
    output_tokens: 0,
    assumed_usd: 0,
    cost_usd: 1e-7,
    estimated: false,
  };
  expect(formatCsv([row], ["model"]).split("\r\n")[1]).toBe(`${cell},10,100,0,0.0000001,false,false,0`);
});
