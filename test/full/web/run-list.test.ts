import { join } from "node:path";
import { expect, test } from "vitest";
import { call, delegate } from "../../rig/model-server.ts";
import { hub, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { changeStore } from "../../rig/store.ts";
import { GATED } from "../../rig/tool-server.ts";
import { expectSound, openPage, PHONE } from "./browser.ts";

const ZOE =
  "Hello, this is Zoë Müller. The kettle from order #1042 arrived with a cracked lid, and I would like my money back as soon as you can manage it.";

test("UI1: one customer's run is found among many, and the search, the filters and the page are in the address", async () => {
  const rig = await setUp({
    agents: ({ tool }) => ({ refunds: { tools: [tool("refund", GATED)] } }),
    replies: {
      desk: [delegate("billing"), "Billing is down."],
      billing: { status: 400 },
      clerk: "Done.",
      refunds: [call("refund", { payment: "pay_88417" })],
    },
    team: hub(["desk", "billing"]),
    files: {
      "scripted/demo.yaml": { replies: { clerk: ["Written in advance."] } },
      "cases.jsonl": '{"input":"A case about walnuts","expect":{"contains":"Done"}}\n',
    },
  });
  const server = await startServer(rig);
  const page = await openPage(server, "/runs", { timezoneId: "Asia/Tokyo" });
  await page.getByText("Nothing has run yet").waitFor();
  const run = async (name, input, more?, token?) =>
    (await server.api("POST", "/runs?wait=true", { token, body: { name, input, ...more } })).body;
  const old = await run("clerk", "An old one", { model: "scripted/demo" });
  await Promise.all(Array.from({ length: 23 }, (_, index) => run("clerk", `Where is order ${2000 + index}?`)));
  const shop = await server.admit("refunds", "storefront");
  await run("refunds", ZOE, { context: "ticket-7", vars: { customer: "cus_123" } }, shop);
  await run("billing", "<b>Charged</b> twice \u202e");
  await run("team", { subject: "Invoice", order: 7 });
  await changeStore(rig, `UPDATE runs SET started_at = ${Date.parse("2026-03-01T20:00Z")} WHERE id = '${old.run_id}'`);
  expect(await rig.cli("eval", "clerk", join(rig.dir, "cases.jsonl"))).toMatchObject({ code: 0 });

  const rows = page.getByRole("table").getByRole("link");
  const expectListed = () => expect.poll(() => rows.locator("bdi").allTextContents(), { timeout: 30_000 });
  await expectListed().toEqual([
    "subject: Invoice, order: 7",
    "<b>Charged</b> twice \\u202e",
    ZOE,
    ...Array(22).fill(expect.any(String)),
  ]);
  await expectSound(page, "runs");
  await page.getByRole("link", { name: "Older" }).click();
  await page.reload();
  await expectListed().toHaveLength(2);

  const box = page.getByRole("searchbox", { name: "Search runs" });
  await box.pressSequentially("zoe MULL ");
  await expectListed().toEqual([ZOE]);
  await box.pressSequentially("#1042 cus_123 ticket-7 pay_88417");
  await box.press("Enter");
  await page
    .getByRole("row", { name: /storefront customer: cus_123 Waiting/ })
    .getByRole("link")
    .click();
  await page.waitForURL(/runs\/run_/);
  await page.goBack();
  await expectListed().toEqual([ZOE]);
  expect(await box.inputValue()).toBe("zoe MULL #1042 cus_123 ticket-7 pay_88417");

  await page.getByLabel("Caller").selectOption("Operator");
  await page.getByText("No run matches").waitFor();
  await expectSound(page, "runs-none");
  await page.getByLabel("Caller").selectOption("storefront");
  await expectListed().toEqual([ZOE]);
  await box.fill("walnuts");
  await page.getByRole("link", { name: "Clear the filters" }).press("Enter");
  await page.getByRole("link", { name: "Look in tests and evaluations too" }).press("Enter");
  await page.getByRole("row", { name: /A case about walnuts.* Evaluation/ }).waitFor();
  await page.keyboard.press("Tab");
  expect(await rows.evaluate((link) => link === document.activeElement)).toBe(true);

  await box.fill("");
  await page.getByLabel("Status").selectOption("Degraded");
  await expectListed().toEqual(["subject: Invoice, order: 7"]);
  await page.getByLabel("Status").selectOption("Any");
  await page.setViewportSize(PHONE);
  await page.getByRole("button", { name: "Filters (1)" }).click();
  // In Tokyo it was already the next day.
  await page.getByLabel("Since").fill("2026-03-02");
  await page.getByLabel("Until").fill("2026-03-02");
  await expectListed().toEqual(["An old one"]);
  await expectSound(page, "runs-filters");
  await page.reload();
  await expectListed().toEqual(["An old one"]);
  await rows.click();
  await page.getByText("Scripted replies, from no real model").waitFor();
});

test("a run that no process has begun is listed as queued", async () => {
  const server = await startServer(await setUp({ replies: { clerk: "Done." } }), { queueOnly: true });
  await server.api("POST", "/runs", { body: { name: "clerk", input: "A kettle" } });
  const page = await openPage(server, "/runs?search=kettle");
  await expect.poll(() => page.getByRole("row").last().textContent(), { timeout: 30_000 }).toMatch(/A kettle.*Queued/);
});
