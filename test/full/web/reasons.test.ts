import { expect, test } from "vitest";
import { call } from "../../rig/model-server.ts";
import { setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { never } from "../../rig/server.ts";
import { GATED } from "../../rig/tool-server.ts";
import { decide, expectSound, openPage } from "./browser.ts";

const button = (within, name) => within.getByRole("button", { name, exact: true });
const reasonsOn = (card) => card.getByRole("list", { name: "Warnings" }).getByRole("listitem").allInnerTexts();

test.each([
  ["inbox", "It was done", "Succeeded"],
  ["chat", "It failed", "Failed"],
])(
  "PR25: a cancel during an approved refund says that its outcome is unknown, until it is settled in the %s",
  async (place, choice, sent) => {
    const rig = await setUp({
      replies: { billing: [call("refund", { amount: 40 }), "Refunded."] },
      handlers: { refund: () => never },
      agents: (tools) => ({ billing: { tools: [tools.tool("refund", GATED)] } }),
    });
    const server = await startServer(rig);
    const { body: run } = await server.api("POST", "/runs?wait=true", { body: { name: "billing", input: "Go" } });
    const chat = await openPage(server, `/chat/billing/${run.context_id}`);
    await decide(chat.locator(".pending"), "Approve");
    await expect.poll(() => rig.tools.callsOf("refund").length, { timeout: 20_000 }).toBe(1);
    await button(chat, "Cancel run").click();
    await button(chat.getByRole("dialog"), "Cancel run").click();

    const other = await openPage(server, "/runs");
    await other.getByRole("row").getByText("Outcome unknown").waitFor({ timeout: 60_000 });
    await other.getByRole("link", { name: run.run_id }).click();
    for (const page of [chat, other]) {
      await page.getByText("Canceled, but the outcome of refund is unknown.").waitFor();
      await page.getByRole("status").getByText("Outcome unknown").waitFor();
    }
    await expectSound(chat, "chat-unknown");
    await expectSound(other, "run-unknown");
    await other.getByRole("link", { name: /Inbox/ }).click();
    await other.getByText("1 waiting").waitFor();
    const [inChat, inInbox] = [chat, other].map((page) => page.locator(".pending").filter({ hasText: "go through?" }));
    for (const card of [inChat, inInbox]) {
      await expect
        .poll(() => card.locator(".choices button").allInnerTexts(), { timeout: 20_000 })
        .toEqual(["It was done", "It failed"]);
      expect(await reasonsOn(card)).toEqual([
        expect.stringMatching(/^It may have gone through\s.*may have had its effect/),
      ]);
    }

    const [here, there] = place === "chat" ? [inChat, inInbox] : [inInbox, inChat];
    await decide(here, choice);
    await there.getByText(/Settled as \w+ by you/).waitFor();
    await chat.getByText("Outcome unknown").waitFor({ state: "detached" });
    await chat.getByRole("status").getByText("Canceled").waitFor();
    await other.goto(`${server.url}/runs/${run.run_id}/details`);
    await other.getByText(`${sent} refund`).waitFor();
    expect(rig.tools.callsOf("refund")).toHaveLength(1);
  },
);

test("a card gives each reason why a person is asked, as text", async () => {
  const input_schema = { type: "object", properties: { amount: { type: "number" } } };
  const rig = await setUp({
    replies: {
      billing: [call("refund", { amount: 60 }), call("refund", { amount: 70 }), "No refund."],
      reader: [call("look", {}), call("send", { text: "Hello" }), "Sent."],
    },
    agents: (tools) => ({
      billing: { tools: [tools.tool("refund", { input_schema, approval: { when: 'total > 50 && "<b>" != ""' } })] },
      reader: {
        tools: [
          tools.tool("look", { annotations: { readOnlyHint: true, openWorldHint: true } }),
          tools.tool("send", { approval: undefined }),
        ],
      },
    }),
  });
  const server = await startServer(rig);
  for (const name of ["billing", "reader"])
    await server.api("POST", "/runs?wait=true", { body: { name, input: "Go" } });
  const page = await openPage(server, "/pendings");
  const cards = page.locator(".pending");
  await cards.nth(1).waitFor();
  expect(await reasonsOn(cards.first())).toEqual([]);
  expect(await cards.first().innerText()).toMatch(/Why it asks: .*"<b>".*the total is 60/);
  expect(await reasonsOn(cards.nth(1))).toEqual([expect.stringMatching(/^Outside text may have steered this\s.*look/)]);
  await decide(cards.first(), "Deny");
  await cards.nth(2).waitFor();
  expect(await reasonsOn(cards.nth(2))).toEqual([expect.stringMatching(/^This was refused before/)]);
  await expectSound(page, "inbox-reasons");
});
