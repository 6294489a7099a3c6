import { join } from "node:path";
import { expect, test } from "vitest";
import { formatInterval, percent } from "../../../web/src/evals/words.ts";
import { usd } from "../../../web/src/format.ts";
import { call, delegate } from "../../rig/model-server.ts";
import { hub, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { gate, never } from "../../rig/server.ts";
import { DESKTOP, expectSound, openPage, PHONE } from "./browser.ts";

// The evaluations are made by the real `dept eval`. Every reply and every token count is scripted.

const MARKUP = "<img src=x onerror=alert(1)>";
const numberIn = (brief) => Number(/\d+/.exec(brief)[0]);
const ownerOf = (number) => (number % 2 === 0 ? "billing" : "shipping");
const counted = (text, prompt_tokens) => ({ text, usage: { prompt_tokens, completion_tokens: 50 } });
const casesOf = ({ dir }) => join(dir, "cases.csv");
const csvOf = (count, rowOf) => Array.from({ length: count }, (_, number) => rowOf(number)).join("\n");

async function cellsIn(page, name) {
  const rows = await page.getByRole("region", { name, exact: true }).locator("tbody tr").allInnerTexts();
  return rows.map((row) => row.split("\t").map((cell) => cell.replaceAll(/\s+/g, " ").trim()));
}

/** The team sends cases 1 and 3 to the wrong member. `rival` misses three others, and `weak` nearly all. */
function supportDesk() {
  const alone = (isRight, tokens) => (request) => {
    const number = numberIn(request.brief);
    return counted(isRight(number) ? ownerOf(number) : `No idea ${MARKUP}`, tokens);
  };
  const routeOf = (number) => ([1, 3].includes(number) ? "billing" : ownerOf(number));
  const row = (number) => `Request ${number},${ownerOf(number)}`;
  return setUp({
    team: hub(["desk", "billing", "shipping"]),
    agents: ({ tool }) => ({ billing: { tools: [tool("refund")] } }),
    replies: {
      desk: [({ brief }) => delegate(routeOf(numberIn(brief))), ({ brief }) => counted(routeOf(numberIn(brief)), 9000)],
      billing: [call("refund", { amount: 40 }), "Refunded"],
      shipping: "Sent",
      rival: alone((number) => number < 21, 3000),
      weak: alone((number) => number < 4, 800),
    },
    files: {
      "cases.csv": `input,expected,route\n${csvOf(24, (number) => `${row(number)},desk > ${ownerOf(number)}`)}`,
    },
  });
}

test("UI10: an evaluation shows its verdicts, figures, plot, routing and one arm's failures, and Back from a run keeps the place", async () => {
  const rig = await supportDesk();
  const server = await startServer(rig);
  const page = await openPage(server, "/evals", { token: await server.tokenFor("viewer") });
  await page.getByRole("heading", { name: "Nothing has been evaluated yet" }).waitFor();
  await expectSound(page, "evals-empty");

  const made = await rig.cli("eval", "team", casesOf(rig), "--against", "rival", "--against", "weak", "--json");
  expect(made.code, made.stderr).toBe(0);
  const { arms, comparisons } = made.json;
  await page.getByText("No clear difference against rival", { exact: true }).waitFor();
  await expectSound(page, "evals");
  await page.getByRole("link", { name: "team" }).press("Enter");

  for (const name of ["No clear difference", "Better"]) await page.getByRole("heading", { name }).waitFor();
  for (const { summary } of comparisons) await page.getByText(summary).waitFor();
  expect((await cellsIn(page, "Figures")).map((cells) => cells.slice(0, 7))).toEqual(
    arms.map(({ label, pass_rate: rate, passed, failed, cost_per_run_usd: cost }) =>
      [label, percent(rate.value), formatInterval(rate), passed, failed, 0, usd(cost)].map(String),
    ),
  );
  expect(arms.map(({ passed }) => passed)).toEqual([22, 21, 4]);
  const [team, rival, weak] = await Promise.all(
    (await page.locator(".plot circle").all()).map((dot) => dot.boundingBox()),
  );
  expect([team.x > rival.x, rival.x > weak.x, team.y < rival.y, rival.y < weak.y]).toEqual([true, true, true, true]);
  expect((await cellsIn(page, "Routing in team")).find(([row]) => row === "shipping")).toContain("2 misrouted");
  await expectSound(page, "eval");
  await page.getByRole("region", { name: "Routing in team" }).scrollIntoViewIfNeeded();
  await expectSound(page, "eval-routing");

  const shown = () => page.getByRole("article").count();
  await page.getByRole("link", { name: "3 failed by rival" }).click();
  await expect.poll(shown, { timeout: 10_000 }).toBe(3);
  expect(await page.getByRole("article").getByRole("listitem").allInnerTexts()).toEqual(
    Array(3).fill(expect.stringMatching(/^Failed\s+rival/)),
  );
  await page.getByLabel("Arm").selectOption("weak");
  await expect.poll(shown, { timeout: 10_000 }).toBe(20);
  const left = page.getByRole("article").filter({ hasText: "Request 17" });
  await left.getByRole("link", { name: "See the run" }).click();
  await page.getByRole("link", { name: "an evaluation" }).waitFor();
  await page.reload();
  await page.goBack();
  await left.and(page.locator(":focus")).waitFor();
  const { y, height } = await left.boundingBox();
  expect([y >= 0, y + height <= DESKTOP.height + 1, await shown()]).toEqual([true, true, 20]);
  await page.getByLabel("Arm").selectOption("Any");
  await page.getByLabel("Outcome").selectOption("Any");
  await page.getByRole("link", { name: "Next" }).click();
  await page.getByText(`No idea ${MARKUP}`).first().waitFor();
  await page.reload();
  await expect.poll(shown, { timeout: 10_000 }).toBe(4);
  await page.getByLabel("Outcome").selectOption("Not run");
  await page.getByRole("heading", { name: "No case matches" }).waitFor();
  await page.getByLabel("Outcome").selectOption("Failed");
  const misrouted = page.getByRole("article").first();
  await misrouted.getByText("Request 1", { exact: true }).waitFor();
  expect(await misrouted.locator("dl").first().innerText()).toMatch(/Expected \(\w+\).*shipping.*Actual.*billing/s);
  await expectSound(page, "eval-cases");

  await misrouted.getByRole("link", { name: "See the run" }).first().click();
  await page.getByText("no write was sent outside").waitFor();
  await page.getByRole("region", { name: "The stream of billing" }).getByText("Stubbed, not sent").waitFor();
  await expectSound(page, "run-stubbed");
  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByText("Stubbed, not sent: refund").waitFor();
  await page.getByRole("link", { name: "Details" }).click();
  const card = (name) => page.locator(".card", { has: page.getByRole("heading", { name }) }).innerText();
  expect(await card("Writes that were really sent")).not.toContain("refund");
  expect(await card("Calls that were stubbed")).toContain('refund {"amount":40}');
  expect(rig.tools.requests).toEqual([]);
  await page.getByRole("link", { name: "an evaluation" }).click();
  await page.getByRole("heading", { name: "Evaluation of team" }).waitFor();

  await page.setViewportSize({ ...PHONE, width: 320 });
  for (const link of await page.getByRole("navigation", { name: "Sections" }).getByRole("link").all()) {
    const { x, width } = await link.boundingBox();
    expect([width >= 44, x + width <= 320]).toEqual([true, true]);
  }
});

test("one at work moves on by itself, says when it was cut off, and labels scripted and model-judged figures", async () => {
  const released = gate();
  const verdict = JSON.stringify({ reason: "It is polite.", pass: true });
  const holds = { 2: released, 3: never };
  const rig = await setUp({
    replies: { impartial: ({ brief }) => Promise.resolve(holds[numberIn(brief)]).then(() => verdict) },
    agents: { solo: { model: "scripted/demo" } },
    files: {
      "scripted/demo.yaml": { replies: { solo: ["Thank you"] } },
      "cases.csv": `input,judge\n${csvOf(4, (number) => `Request ${number},Is polite`)}`,
    },
  });
  const server = await startServer(rig);
  const evaluating = rig.start("eval", "solo", casesOf(rig), "--concurrency", "1");
  const page = await openPage(server, "/evals");
  await page.getByRole("link", { name: "solo" }).click();
  await page.getByText("2 of 4 runs are done").waitFor();
  expect((await cellsIn(page, "Figures"))[0].slice(0, 2)).toEqual(["solo scripted model-judged", "100%"]);
  await expectSound(page, "eval-running");

  await page.getByRole("link", { name: "Cases", exact: true }).click();
  const judged = () => page.getByText("The judge: It is polite.").count();
  await expect.poll(judged, { timeout: 15_000 }).toBe(2);
  released.open();
  await expect.poll(judged, { timeout: 15_000 }).toBe(3);
  await evaluating.kill();
  await page.getByText(/No process is working on it.*dept eval --resume/).waitFor();
  await expectSound(page, "eval-interrupted");

  const id = /evals\/([^/]+)/.exec(page.url())[1];
  for (const [route, status] of [
    [`/evals/${id}/cases?only=some`, 400],
    [`/evals/${id}/cases?arm=1`, 400],
    [`/evals/${id}/cases?limit=201`, 400],
    ["/evals/..%2F..", 404],
  ]) {
    expect((await server.api("GET", route)).status, route).toBe(status);
  }
  await page.goto(`${server.url}/evals/nope`);
  expect(await page.getByRole("alert").innerText()).toContain('There is no evaluation "nope"');
});

test("a run's findings lead to their tasks, and a sound run has none", async () => {
  const rig = await setUp({
    team: hub(["boss", "broken", "writer"]),
    replies: {
      boss: [delegate("broken"), delegate("writer"), delegate("writer"), "Done, in part"],
      broken: { status: 400, error: `No such model ${MARKUP}` },
      writer: counted("word ".repeat(2000), 90_000),
      solo: "Done",
    },
  });
  const [{ run }, sound] = [await rig.run(), await rig.run("Go", { name: "solo" })];
  const server = await startServer(rig);
  const page = await openPage(server, `/runs/${run.id}`);
  const findings = page.getByRole("list", { name: "Findings" }).getByRole("listitem");
  await findings.filter({ hasText: "broken failed first" }).getByRole("link").press("Enter");
  await page.getByRole("heading", { name: "boss › broken" }).waitFor();
  await expectSound(page, "run-findings");

  await page.getByRole("link", { name: "Diagnosis" }).click();
  await page.getByRole("region", { name: "Money and time" }).waitFor();
  const { diagnosis } = (await rig.cli("show", run.id, "--json")).json;
  expect(diagnosis.findings.map(({ kind }) => kind)).toEqual(["failure", "repeat", "cut", "cost"]);
  expect(await findings.allInnerTexts()).toEqual(
    diagnosis.findings.map(({ message }) => expect.stringContaining(message)),
  );
  expect((await cellsIn(page, "Money and time")).map((cells) => cells.slice(0, 2))).toEqual(
    diagnosis.members.map(({ member, cost_usd }) => [member, usd(cost_usd)]),
  );
  await expectSound(page, "run-diagnosis");
  await findings.filter({ hasText: "the same brief" }).getByRole("link").click();
  await page.getByRole("region", { name: "Task" }).getByText("2 of 2").waitFor();

  await page.setViewportSize(PHONE);
  await findings.first().getByRole("link").click();
  const topOfTask = async () => (await page.getByRole("region", { name: "Task" }).boundingBox()).y;
  await expect.poll(topOfTask, { timeout: 10_000 }).toBeLessThan(PHONE.height / 2);

  await page.goto(`${server.url}/runs/${sound.run.id}/diagnosis`);
  await page.getByText("No failed member, repeated delegation or cut result.").waitFor();
});
