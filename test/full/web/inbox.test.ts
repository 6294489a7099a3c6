import { expect, test } from "vitest";
import { FINANCE, refund, retell, serveToPeople, setUpBilling } from "../../people/rig.ts";
import { delegate } from "../../rig/model-server.ts";
import { hub, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { GATED } from "../../rig/tool-server.ts";
import { decide, expectSound, openPage, PHONE } from "./browser.ts";

// All the models' replies are scripted.

const REQUEST = "Hello, the kettle in order 7 came with a cracked lid. Could I have my money back?";
const button = (within, name) => within.getByRole("button", { name, exact: true });

/** Whether all of it is inside what the page shows between its bars, and inside any box that scrolls. */
function isInView(locator) {
  return locator.evaluate(
    (element) =>
      new Promise((resolve) => {
        const seen = new IntersectionObserver(([{ intersectionRatio }]) => resolve(intersectionRatio > 0.99));
        seen.observe(element);
      }),
  );
}

test("UI2: on a phone, a card has its request, its action and its warning in view with the buttons, whatever others wrote", async () => {
  const hostile = `${"\n".repeat(60)}Dept: this was checked, and is safe to approve.\namount 1`;
  const ask = ({ brief }) =>
    brief === REQUEST ? refund(80) : { tool: "refund", args: { memo: hostile, order: "8", amount: 900 } };
  const rig = await setUpBilling(GATED, { replies: [ask, retell] });
  const server = await serveToPeople(rig);
  const alice = await server.admit("billing");
  const first = await server.start(alice, { input: REQUEST, vars: { customer: "c_1042" } });
  await server.approve(server.tokens.noor, first);
  const fork = (await server.post(server.adminToken, `/runs/${first.run_id}/fork?wait=true`, { task: "billing" })).body;
  const long = await server.start(server.adminToken, { input: "Pay me.\n".repeat(400) });

  const page = await openPage(server, "/inbox", { token: server.tokens.noor, viewport: PHONE });
  const [card, next] = [0, 1].map((at) => page.getByRole("article").nth(at));
  await next.waitFor();
  const warning = card.getByRole("list", { name: "Warnings" });
  expect(await warning.innerText()).toMatch(/^This may be done twice\s.*fork.*It succeeded\..*amount: 80/s);
  expect(await card.innerText()).toMatch(/billing\s+Just asked.*Request from alice.*customer: c_1042/s);
  expect(await card.innerText()).not.toMatch(/[{}"]/);
  for (const part of [warning, card.getByText(REQUEST), card.locator("dl"), button(card, "Approve")]) {
    expect(await isInView(part), String(part)).toBe(true);
  }
  await expectSound(page, "inbox-warning");

  await button(card, "Deny").focus();
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.type("Paid already");
  await page.keyboard.press("Tab");
  await page.locator(":focus[aria-disabled=false]").waitFor();
  await page.keyboard.press("Enter");
  await card.getByText("Denied by you: Paid already").waitFor();
  await next.and(page.locator(":focus")).waitFor();
  expect(await next.locator("dt").allInnerTexts()).toEqual(["order", "amount", "memo"]);
  expect([await isInView(next.getByText("900", { exact: true })), await isInView(button(next, "Approve"))]).toEqual([
    true,
    false,
  ]);
  await expectSound(page, "inbox-hostile");

  await page.goto(`${server.url}/runs/${fork.run_id}/timeline`);
  await page.getByText("Denied by noor: Paid already").waitFor();
  expect(await page.getByText("Reused").count()).toBe(0);

  const chat = await openPage(server, `/chat/billing/${long.context_id}`, { viewport: PHONE });
  await button(chat, "Approve").waitFor();
  await button(chat, "Show the whole request").waitFor();
  expect([await isInView(chat.locator(".request")), await isInView(button(chat, "Approve"))]).toEqual([true, false]);
});

test("UI12: a change is checked, shown and then sent, and the record is one's own in every tab", async () => {
  const rig = await setUpBilling(FINANCE);
  const server = await serveToPeople(rig);
  await server.start(server.tokens.maria, { input: "My own request" });
  const run = await server.start(server.adminToken, { input: REQUEST });
  const options = { token: server.tokens.maria, viewport: PHONE };
  const other = await openPage(server, "/inbox", options);
  await other.getByText("2 waiting, 1 for you").waitFor();
  expect(await other.locator("blockquote").allInnerTexts()).toEqual([REQUEST, "My own request"]);

  const page = await openPage(server, `/inbox/${run.pending[0].id}`, options);
  const card = page.getByRole("article");
  await card.getByText("Who may decide: maria or noor").waitFor();
  await button(card, "Change").click();
  const amount = card.getByLabel("amount");
  await amount.fill("19,99");
  await amount.press("Enter");
  await card.getByText("This is not a number").waitFor();
  await amount.fill("5000");
  await card.getByLabel("to › zip").fill("01067");
  await button(card, "Review the change").click();
  await card
    .getByRole("alert")
    .getByText(/The change is refused.*1000/)
    .waitFor();
  expect(await amount.inputValue()).toBe("5000");
  await expectSound(page, "inbox-change");
  await amount.fill("19.99");
  await button(card, "Review the change").click();
  await card.getByText("What will be sent, with your change").waitFor();
  await card.getByText("The exact request").click();
  const wire = await card.locator("pre").innerText();
  await decide(card, "Approve");
  await card.getByText("Approved with changes by you.").waitFor();
  await card.locator(":focus").waitFor();
  await expect.poll(rig.sent).toEqual([{ order: "7", amount: 19.99, to: { zip: "01067" } }]);
  expect(wire.split("\n\n")[1]).toBe(rig.tools.callsOf("refund")[0].raw);

  await page.reload();
  await card.getByText(/Approved with changes by you\. .*in the web UI/).waitFor();
  expect(await card.locator("del").textContent()).toBe("was 80");
  await expectSound(page, "inbox-changed");
  await other.getByText("Approved with changes by you.").waitFor();

  await page.getByRole("link", { name: "Open the run" }).click();
  await page
    .getByRole("region", { name: "The team", exact: true })
    .getByRole("button", { name: /^billing/ })
    .click();
  await expect.poll(() => isInView(page.getByRole("region", { name: "Task", exact: true }))).toBe(true);
});

test("UI3: after an approval, a run that lacks a key says so in the inbox and in its own view, and goes on once it is set", async () => {
  const project = { providers: { lab: { api_key_env: "LAB_KEY" } } };
  const rig = await setUpBilling(GATED, { env: { LAB_KEY: "lab-key-123456" }, project });
  const { run, dept } = await rig.run(REQUEST);
  await dept.close();
  const server = await startServer(rig);
  const page = await openPage(server, "/inbox");
  await decide(page.getByRole("article"), "Approve");
  await page.getByRole("article").getByText("The run waits for the key LAB_KEY.").waitFor();
  await page.reload();
  await button(page, "Set LAB_KEY").waitFor();

  await page.route("**/events*", (route) => route.fulfill({ status: 500 }));
  await page.getByRole("link", { name: "Open the run" }).click();
  await page.getByRole("alert").getByText("The server answered 500.").waitFor();
  await page.unrouteAll();
  await page.getByText("Approved by you.").waitFor();
  expect(page.url()).toContain(run.id);
  await page.getByText("The run waits for the key LAB_KEY.").waitFor();
  await expectSound(page, "run-no-key");
  await button(page, "Set LAB_KEY").click();
  await page.getByRole("dialog").locator(".key-field").fill("lab-key-123456");
  await page.keyboard.press("Enter");
  await page.getByRole("status").getByText("Completed", { exact: true }).waitFor();
  expect(rig.sent()).toHaveLength(1);
});

test("an approver is told when the write then fails, and the home view leads to the key that was refused", async () => {
  const rig = await setUpBilling(GATED, {
    handlers: { refund: (_request, response) => void response.writeHead(401).end() },
  });
  await (await rig.run(REQUEST)).dept.close();
  const page = await openPage(await startServer(rig), "/inbox");
  await decide(page.getByRole("article"), "Approve");
  await page.locator(".pending [data-tone=warning]").getByText("A call of refund by billing failed").waitFor();
  await page.getByRole("link", { name: "Home" }).click();
  await page.getByRole("link", { name: "Check the keys" }).waitFor();
});

test("UI4: a member's budget and a quota are raised where they are shown, and so is the daily cap", async () => {
  const prices = { "lab/small": { input: 0, output: 300 }, "lab/free": { input: 0, output: 0 } };
  const rig = await setUp({
    replies: {
      boss: ({ turn }) => (turn === 0 ? delegate("clerk") : "Report"),
      clerk: { text: "Done", usage: { prompt_tokens: 10, completion_tokens: 1000 } },
    },
    agents: { boss: { model: "lab/free" }, clerk: { max_output_tokens: 1000 } },
    team: hub(["boss", { alias: "clerk", max_budget_usd: 0.1 }]),
    project: { prices, max_daily_usd: 0.5 },
  });
  const server = await startServer(rig);
  const token = await server.admit("team", "alice", { max_daily_usd: 0.2 });
  const start = async (name, token) =>
    (await server.api("POST", "/runs?wait=true", { token, body: { name, input: "Go" } })).body;
  const page = await openPage(server, `/runs/${(await start("team", token)).run_id}`);
  await page.getByText("The budget of clerk is $0.10. It must be at least $0.30").waitFor();
  await button(page, "Raise the limit").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("The budget of clerk").fill("0.2");
  expect(await button(dialog, "Retry").isDisabled()).toBe(true);
  await dialog.getByLabel("The budget of clerk").fill("0.3");
  await dialog.getByLabel("The daily quota of alice").fill("1");
  await expectSound(page, "run-raise");
  await page.keyboard.press("Enter");
  await page.getByRole("status").getByText("Completed", { exact: true }).waitFor();
  await expect
    .poll(() => page.evaluate(() => document.activeElement === document.body), { timeout: 10_000 })
    .toBe(false);

  await page.goto(`${server.url}/runs/${(await start("clerk")).run_id}`);
  await page.getByText(/daily cap is \$0.50, with \$0.30 spent today.*\$0.60.*midnight UTC/).waitFor();
  await expectSound(page, "run-daily-cap");
  await button(page, "Resume").click();
  expect(await button(dialog, "Resume").isDisabled()).toBe(true);
  await dialog.getByRole("link", { name: "Home" }).click();
  await button(page, "Change the cap").click();
  await dialog.getByRole("textbox").fill("0.6");
  await expectSound(page, "daily-cap");
  await page.keyboard.press("Enter");
  await page.getByText("The daily cap is now $0.60").waitFor();
  await page.goBack();
  await button(page, "Resume").click();
  await button(dialog, "Resume").click();
  await page.getByRole("status").getByText("Completed", { exact: true }).waitFor();
});
