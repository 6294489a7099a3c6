import { expect, test } from "vitest";
import { hub, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>";

const shopTool = (name, method, more) => ({
  name,
  action: { type: "http", method, url: `https://shop.example.com/${name}`, auth_ref: "shop" },
  ...more,
});

async function serveShop() {
  const rig = await setUp({
    replies: { desk: "A scripted hello." },
    agents: {
      desk: { name: "Front desk", description: "Greets customers and finds who can help." },
      billing: {
        name: "Billing",
        description: "Invoices, charges and refunds.",
        tools: [
          shopTool("get_order", "GET"),
          shopTool("refund", "POST", { approval: "human" }),
          shopTool("tag", "POST"),
          shopTool("note", "POST", { approval: "none" }),
        ],
        credential_slots: [
          { ref: "shop", env: "SHOP_TOKEN", allowed_hosts: ["shop.example.com"] },
          { ref: "bank", env: "BANK_TOKEN", allowed_hosts: ["bank.example.com"] },
        ],
      },
      odd: { name: MARKUP, description: MARKUP },
    },
    team: hub(["desk", "billing"]),
    files: { "agents/broken.yaml": "system_prompt: [unclosed\n" },
  });
  return startServer(rig, { env: { SHOP_TOKEN: "the-shop-secret" } });
}

const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

test("the catalog shows what each agent can reach, its problems and its markup as text, and is searched", async () => {
  const server = await serveShop();
  const page = await openPage(server, "/catalog");
  const card = (name) => page.getByRole("article", { name, exact: true });
  const billing = await card("Billing").innerText();
  for (const fact of [
    ...[
      "Invoices, charges and refunds.",
      "get_order",
      "refund: needs approval",
      "tag: writes, and needs approval after outside text",
    ],
    ...["shop.example.com", "SHOP_TOKEN: set", "BANK_TOKEN: missing", "team", "note: writes with no gate"],
  ])
    expect(billing).toContain(fact);
  expect(JSON.stringify((await server.api("GET", "/catalog")).body)).not.toContain("the-shop-secret");
  expect(await card("Billing").getByRole("link", { name: "Try it" }).getAttribute("href")).toBe("/chat/billing");
  expect(await card("broken").innerText()).toMatch(/agents\/broken.yaml:\d/);
  expect(await card("broken").getByRole("link", { name: "Try it" }).count()).toBe(0);
  expect(await card(MARKUP).getByText(MARKUP).count()).toBe(2);
  await expectSound(page, "catalog");

  const names = () => page.getByRole("article").getByRole("heading").allInnerTexts();
  await page.getByRole("searchbox").pressSequentially("REFUND shop.example");
  await expect.poll(names, { timeout: 10_000 }).toEqual(["Billing"]);
  await page.reload();
  await expect.poll(names, { timeout: 10_000 }).toEqual(["Billing"]);
  await page.getByRole("link", { name: "Billing" }).click();
  await page.getByRole("heading", { name: "Run alone" }).waitFor();
  await expectSound(page, "agent");

  await page.goto(`${server.url}/catalog?q=50%25+%26+more`);
  await page.getByRole("heading", { name: "No agent matches" }).waitFor();
  await page.goto(`${server.url}/agents/odd`);
  await page.getByRole("heading", { name: MARKUP }).waitFor();
  expect(await page.locator("main :is(img, script)").count()).toBe(0);
  await page.goto(`${server.url}/agents/broken/edit`);
  await page.getByText("This agent cannot be edited here. Mend agents/broken.yaml").waitFor();
  await page.goto(`${server.url}/agents/nobody`);
  await page.getByText('There is no agent "nobody"').waitFor();

  const viewer = await openPage(server, "/agents/billing/a2a", { token: await server.tokenFor("viewer") });
  await viewer.getByText("Nobody has a grant yet.").waitFor();
  expect(await viewer.getByRole("main").getByRole("button").count()).toBe(0);
  expect(await viewer.getByRole("main").getByRole("link").allInnerTexts()).toEqual(["Overview", "A2A"]);
}, 90_000);

test("UI6: a caller gets in with the token that the web UI shows, a dead one looks dead, and no quota changes unseen", async () => {
  const server = await serveShop();
  const page = await openPage(server, "/agents/desk/a2a");
  const shown = (name) => page.getByRole("figure", { name, exact: true }).locator("code").innerText();
  await press(page, "Expose");
  const [address, cardUrl] = [await shown("A2A"), await shown("Agent card")];
  expect((await (await fetch(cardUrl)).json()).name).toBe("Front desk");

  await press(page, "Add a caller");
  await page.getByLabel("Name").fill(MARKUP);
  await press(page, "Add");
  await page.getByRole("dialog").getByRole("alert").waitFor();
  await page.getByLabel("Name").fill("shop");
  await page.getByLabel("USD a day").fill("3");
  await press(page, "Add a var");
  await page.keyboard.type("customer_id");
  await page.keyboard.press("Tab");
  await page.keyboard.type("c_1");
  await expectSound(page, "add-caller");
  await press(page, "Add");
  const token = await shown("Bearer token");
  await expectSound(page, "token");
  await press(page, "Done");
  expect(await page.content()).not.toContain(token);
  expect((await server.api("GET", "/callers")).body.callers).toMatchObject([
    { name: "shop", max_daily_usd: 3, vars: { customer_id: "c_1" } },
  ]);

  const send = (token) => {
    const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text: "Hello" }] };
    const body = { jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } };
    return server.send("POST", new URL(address).pathname, { token, body, headers: { "a2a-version": "1.0" } });
  };
  expect(await (await send(token)).text()).toContain("A scripted hello.");

  const row = (name) => page.getByRole("listitem").filter({ has: page.getByText(name, { exact: true }) });
  await server.admit("desk", "old", { expires_in_secs: 0.001 });
  await press(page, "Add a caller");
  await page.getByLabel("Name").fill("shop");
  await page.getByText("It keeps its quota of $3.00 a day. Its vars stay pinned: customer_id = c_1.").waitFor();
  await page.getByLabel("USD a day").fill("5");
  await press(page, "Add, and replace its quota");
  await page.getByText("The quota of shop was $3.00, and is now $5.00 a day").waitFor();
  const second = await shown("Bearer token");
  await press(page, "Done");
  await press(page, "Edit quota of shop");
  await page.getByLabel("USD a day").fill("7");
  await page.keyboard.press("Enter");
  await row("shop")
    .getByText(/^\$0\.\d*[1-9]\d* of \$7\.00$/)
    .waitFor();

  await press(page, "Add a caller");
  await page.getByLabel("Who").selectOption("billing");
  await press(page, "Add");
  await page.getByRole("button", { name: "Revoke billing" }).waitFor();
  await page.getByLabel("give a simple reply as a message").check();
  await expect.poll(async () => (await server.api("GET", "/exposure")).body.exposed[0].direct_replies).toBe(true);
  await expectSound(page, "a2a");

  await press(page, "End token 2 of shop");
  await press(page, "End it");
  await page.getByText("The token is revoked.").waitFor();
  expect([(await send(token)).status, (await send(second)).status]).toEqual([200, 401]);
  expect(await row("old").innerText()).toMatch(/Token expired.*It cannot call/s);
  await press(page, "New token for old");
  await page.getByLabel("Days until it expires").fill("30");
  await press(page, "Make the token");
  expect((await send(await shown("Bearer token"))).status).toBe(200);
  await press(page, "Done");
  await row("old")
    .getByText(/Expires /)
    .waitFor();
  expect(await row("old").innerText()).not.toContain("Token expired");

  await press(page, "Revoke shop");
  await press(page.getByRole("dialog"), "Revoke");
  await page.getByRole("button", { name: "Revoke shop" }).waitFor({ state: "detached" });
  expect((await send(token)).status).toBe(401);
  expect(await page.locator(":focus").innerText()).toBe("Callers");
  expect((await server.api("GET", "/grants")).body.grants.map(({ caller }) => caller)).toEqual([
    "agent:billing",
    "old",
  ]);
  await press(page, "Stop exposing");
  await page.getByText("Not exposed").waitFor();
  expect((await fetch(cardUrl)).status).toBe(404);
}, 90_000);
