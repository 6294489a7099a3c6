import { expect, test } from "vitest";
import { serveToPeople, setUpBilling } from "../../people/rig.ts";
import { call, delegate } from "../../rig/model-server.ts";
import { hub, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { decide, expectSound, openPage, PHONE } from "./browser.ts";

const MARKUP = '<img src="http://127.0.0.1:1/x" onerror="alert(1)"><script>alert(2)</script>';
const REFUND = { order_id: "1042", amount: 120, note: `${MARKUP} to \u202emoc.live\u200b\u{e0041}` };

/** All the models' replies are scripted. */
async function serveShop() {
  const rig = await setUp({
    replies: {
      desk: [delegate("billing"), "All done."],
      billing: [call("refund", REFUND), "Settled."],
      asker: [call("ask_user", { question: `Which order? ${MARKUP}` }), "Thanks."],
      shipper: [call("ship", { order_id: "1042" }), "Shipped."],
    },
    handlers: { ship: (_request, response) => void response.destroy() },
    agents: (tools) => ({
      billing: {
        tools: [
          tools.tool("refund", {
            input_schema: { type: "object", properties: { order_id: {}, amount: { type: "number" }, note: {} } },
            approval: { when: "args.amount > 50", expires_secs: 7500 },
          }),
        ],
      },
      asker: { ask_user: true },
      shipper: { tools: [tools.tool("ship")] },
    }),
    team: hub(["desk", "billing"]),
  });
  const server = await startServer(rig);
  const start = async (name) => (await server.api("POST", "/runs?wait=true", { body: { name, input: "Go" } })).body;
  const ended = (run) =>
    expect
      .poll(async () => (await server.api("GET", `/runs/${run.run_id}`)).body.status, { timeout: 20_000 })
      .toBe("completed");
  const told = () => JSON.stringify(rig.model.requests.at(-1).body.messages);
  return { rig, server, start, ended, told };
}

const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

test("on a phone, an approver settles each kind of pending, and sees exactly what is sent", async () => {
  const { rig, server, start, ended, told } = await serveShop();
  const page = await openPage(server, "/inbox", { token: await server.tokenFor("approver"), viewport: PHONE });
  await page.getByRole("heading", { name: "Nothing waits for you" }).waitFor();
  await expectSound(page, "inbox-empty");

  const [refund, asked, shipped] = [await start("team"), await start("asker"), await start("shipper")];
  const [approval, question, doubt] = [/billing wants to call refund/, /asker asks/, /ship go through/].map((name) =>
    page.getByRole("article", { name }),
  );
  await doubt.waitFor();
  const shown = await approval.innerText();
  for (const words of ["desk → billing", "approval when args.amount > 50 in agents/billing.yaml", "Expires in 2 hours"])
    expect(shown).toContain(words);
  expect(shown).not.toMatch(/\u202e|\u200b|\u{e0041}/u);
  expect(await approval.locator("dl mark").allInnerTexts()).toEqual(["U+202E", "U+200B", "U+E0041"]);
  expect(await question.innerText()).toContain(MARKUP);
  expect(await page.locator("main :is(img, script)").count()).toBe(0);
  expect(await approval.getByRole("link", { name: "Open the run" }).getAttribute("href")).toBe(
    `/runs/${refund.run_id}`,
  );
  await expectSound(page, "inbox");

  const wire = await approval.locator("pre").textContent();
  await decide(approval, "Approve");
  await approval.getByText("Approved by you.").waitFor();
  await ended(refund);
  expect(rig.tools.callsOf("refund").map(({ body }) => body)).toEqual([REFUND]);
  const decoded = wire.replace(/U\+(202E|200B|E0041)/g, (_all, code) => String.fromCodePoint(Number(`0x${code}`)));
  expect(decoded.startsWith(`POST ${rig.tools.url}/refund\n`)).toBe(true);
  expect(JSON.parse(decoded.split("\n\n")[1])).toEqual(REFUND);

  expect(await question.getByRole("button", { name: "Answer" }).isDisabled()).toBe(true);
  await question.getByLabel("Your answer").fill("Order 1042");
  await decide(question, "Answer");
  await ended(asked);
  expect(told()).toContain("Order 1042");

  await decide(doubt.first(), "Send it again");
  await doubt.nth(1).waitFor();
  await expectSound(page, "inbox-settled");
  await doubt.nth(1).getByLabel("Note").fill("It is on the van");
  await decide(doubt.nth(1), "It was done");
  await ended(shipped);
  expect(rig.tools.callsOf("ship")).toHaveLength(2);
  expect(told()).toContain("It is on the van");

  const again = await start("shipper");
  await decide(doubt.nth(2), "It failed");
  await ended(again);
  expect(rig.tools.callsOf("ship")).toHaveLength(3);
  await page.getByText("Nothing more waits.").waitFor();
  await press(page, "Clear the settled");
  await page.getByRole("heading", { name: "Nothing waits for you" }).waitFor();
}, 90_000);

test("a viewer cannot decide, a denial by keyboard gives its reason, and whoever is too late is told", async () => {
  const { rig, server, start, ended, told } = await serveShop();
  const run = await start("billing");
  const viewer = await openPage(server, "/inbox", { token: await server.tokenFor("viewer") });
  await viewer.getByText("Only an approver or an admin can decide this.").waitFor();
  expect(await viewer.getByRole("article").locator(".decision button").count()).toBe(0);

  const late = await openPage(server, "/inbox");
  await late.getByRole("article").waitFor();
  const { body: listed } = await server.api("GET", "/pendings");
  await late.route("**/pendings?limit=50", (route) => route.fulfill({ json: listed }));

  const page = await openPage(server, "/inbox", { token: await server.tokenFor("approver") });
  await page.getByText("The exact request").focus();
  await page.keyboard.press("Tab");
  await page.keyboard.type("Too much");
  await page.keyboard.press("Tab");
  await page.locator(":focus[aria-disabled=false]").waitFor();
  await page.keyboard.press("Enter");
  await page.locator(":focus").getByText("Denied by you: Too much").waitFor();
  await ended(run);
  expect(told()).toContain("Their reason: Too much");

  await viewer.getByText("Denied by approver: Too much").waitFor();
  await press(late, "Approve");
  await late.getByText("Your decision came too late. Denied by approver: Too much").waitFor();
  expect(rig.tools.callsOf("refund")).toEqual([]);
}, 60_000);

test("a card that is for others has no buttons and says whom it waits for, in the inbox and in its run", async () => {
  const rig = await setUpBilling();
  const server = await serveToPeople(rig);
  const run = await server.start(server.adminToken);
  for (const path of ["/inbox", `/runs/${run.run_id}`]) {
    const card = (await openPage(server, path)).getByRole("article", { name: /wants to call refund/ });
    await card.getByText(/Only finance may decide this.*It waits for maria or noor/).waitFor();
    expect(await card.getByRole("button").count()).toBe(0);
  }
  const page = await openPage(server, `/runs/${run.run_id}`, { token: server.tokens.noor });
  await decide(page.getByRole("article", { name: /wants to call refund/ }), "Approve");
  await expect.poll(rig.sent).toHaveLength(1);
});
