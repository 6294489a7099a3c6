import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeApi, saveApi } from "../../cli/add-apis.ts";
import { BILLING, makeProject, manifestIn, markdown, REFUND } from "../../cli/add-sources.ts";
import { makeFolder, writeFiles } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

const button = (page, name) => page.getByRole("button", { name, exact: true });

test("an admin previews a source, adds the agent chosen, and must agree to an update that widens", async () => {
  const dir = makeProject();
  const billing = { ...BILLING, description: "<img src=x onerror=alert(1)>" };
  const source = makeFolder({ "billing.yaml": billing, "one.md": markdown("one"), "agents/bare.md": "Bare" });
  const server = await startServer({ dir }, { env: { SHOP_TOKEN: "the-shop-secret" } });
  const page = await openPage(server, "/catalog");
  await button(page, "Add from a source").click();
  await page.getByRole("textbox", { name: "Source" }).fill(source);
  await button(page, "Preview").click();
  await page.getByRole("checkbox", { name: "billing" }).check();
  const shown = await page.getByRole("dialog").innerText();
  for (const fact of ["<img src=x", "after approval", "SHOP_TOKEN is already set here", "no front matter"])
    expect(shown).toContain(fact);
  await expectSound(page, "add-agents");
  await button(page, "Add 1 agent").click();
  await page.getByRole("link", { name: "billing" }).click();
  expect(readdirSync(join(dir, "agents"))).toEqual(["billing"]);

  writeFiles(source, { "billing.yaml": { ...billing, tools: [{ ...REFUND, approval: "none" }] } });
  await button(page, "Update").click();
  await button(page, "Preview").click();
  await page.getByText("Wider: it drops the approval of refund.").waitFor();
  expect(await button(page, "Update 1 agent").isDisabled()).toBe(true);
  await page.getByRole("checkbox", { name: "Give the wider access" }).check();
  await button(page, "Update 1 agent").click();
  await page.getByText("Updated 1 agent.").waitFor();
  expect(manifestIn(dir, "billing").tools[0].approval).toBe("none");

  const viewer = await openPage(server, "/catalog", { token: await server.tokenFor("viewer") });
  await viewer.getByRole("link", { name: "billing" }).waitFor();
  expect(await button(viewer, "Add from a source").count()).toBe(0);
});

test("an admin chooses an API's operations by tag and by search, and an update starts from that choice", async () => {
  const dir = makeProject();
  const operations = Array.from({ length: 150 }, (_, at) => [`get /users/${at} user${at}`, { tags: ["users"] }]);
  const orders = { "get /orders listOrders": {}, "post /orders/{id}/refund refund": { summary: "Pay an order back" } };
  const server = await startServer({ dir });
  const page = await openPage(server, "/catalog");
  await button(page, "Add from a source").click();
  await page
    .getByRole("textbox", { name: "Source" })
    .fill(saveApi(describeApi({ ...orders, ...Object.fromEntries(operations) })));
  await button(page, "Preview").click();
  await page.getByRole("combobox", { name: "Tag" }).selectOption("orders");
  await page.getByRole("checkbox", { name: "All 2 operations found" }).check();
  await page.getByRole("combobox", { name: "Sign in with" }).selectOption("header:");
  await page.getByRole("textbox", { name: "The header's name" }).fill("X-Key");
  await expectSound(page, "add-operations");
  await page.getByRole("combobox", { name: "Tag" }).selectOption("");
  await page.getByRole("searchbox", { name: "Search" }).last().fill("149 get");
  await page.getByRole("checkbox", { name: "user149" }).check();
  await button(page, "Preview 3 operations").click();
  await button(page, "Add 1 agent").click();
  await button(page, "Done").click();
  await page.getByRole("link", { name: "Shop" }).click();
  expect(manifestIn(dir, "shop")).toMatchObject({
    credential_slots: [{ header_name: "X-Key" }],
    tools: [{ name: "listOrders" }, { name: "refund", approval: "human" }, { name: "user149" }],
  });
  await button(page, "Update").click();
  await button(page, "Preview").click();
  await button(page, "Preview 3 operations").click();
  await page.getByText("Up to date").waitFor();
});

test("UI8: a file from one's own computer is added beside the agent that has its slug, and its key is asked for", async () => {
  const dir = makeProject();
  writeFiles(dir, { "agents/billing.yaml": { system_prompt: "Ours" }, "agents/shop.yaml": { system_prompt: "Ours" } });
  const page = await openPage(await startServer({ dir }), "/catalog");
  const upload = async (name, text) => {
    await button(page, "Add from a source").click();
    await page
      .getByLabel("Or a file from your computer")
      .setInputFiles({ name, mimeType: "", buffer: Buffer.from(text) });
    if (process.env.SHOTS) await expectSound(page, "add-upload");
    await button(page, "Preview").click();
  };
  await upload("billing (1).yaml", JSON.stringify(BILLING));
  await page.getByText('The slug "billing" is taken by agents/billing.yaml.').waitFor();
  if (process.env.SHOTS) await expectSound(page, "add-taken");
  await button(page, "Use this slug").click();
  await page.getByRole("checkbox", { name: "billing-2" }).waitFor();
  await button(page, "Add 1 agent").click();
  const added = page.getByRole("dialog", { name: "Added 1 agent" });
  await button(added, "Set SHOP_TOKEN").waitFor();
  await expectSound(page, "add-done");
  await button(added, "Set SHOP_TOKEN").click();
  await page.getByRole("textbox", { name: "Key", exact: true }).fill("dummy-shop-key");
  await button(page, "Store the key").click();
  await added.getByText("Stored", { exact: true }).waitFor();
  await button(added, "Done").click();

  // It is larger than any other request may be.
  const notes = { "x-notes": "Long. ".repeat(500_000) };
  await upload("api.json", JSON.stringify(describeApi({ "get /orders listOrders": {} }, { servers: [], ...notes })));
  await page.getByRole("checkbox", { name: "listOrders" }).check();
  await button(page, "Preview 1 operation").click();
  await page.getByText("Give its address under Base URL").waitFor();
  await page.getByRole("textbox", { name: "Base URL" }).fill("https://shop.example.com");
  await button(page, "Preview 1 operation").click();
  await button(page, "Add 1 agent").click();
  await page.getByText("shop-2", { exact: true }).first().waitFor();
  await expect
    .poll(() => readdirSync(join(dir, "agents")).filter((one) => /^(billing|shop)/.test(one)), { timeout: 20_000 })
    .toEqual(["billing-2", "billing.yaml", "shop-2", "shop.yaml"]);
});
