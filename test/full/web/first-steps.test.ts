import { expect, test } from "vitest";
import { call, startModel } from "../../rig/model-server.ts";
import { makeFolder, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { GITHUB } from "../../rig/webhooks.ts";
import { expectSound, openPage } from "./browser.ts";

const KEY = "dummy-model-key-1";
const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const probe = ({ headers, turn }) =>
  headers.authorization !== `Bearer ${KEY}` ? { status: 401 } : turn ? "Saved" : call("save_word", { word: "teapot" });

/** Types where the focus is, and presses Enter. */
async function enter(page, text) {
  await page.keyboard.insertText(text);
  await page.keyboard.press("Enter");
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

const expectFocus = (locator) =>
  expect.poll(() => locator.evaluate((one) => one === document.activeElement), { timeout: 20_000 }).toBe(true);

test("an empty folder leads from a model's key to a first run, by keyboard, and can be left halfway", async () => {
  const model = await startModel(
    { "dept-doctor": probe, undefined: "It is on its way." },
    { "/v1/models": { data: [{ id: "small" }] } },
  );
  const page = await openPage(await startServer({ dir: makeFolder() }));
  await page.getByRole("radio", { name: "Anthropic" }).focus();
  await press(page, "ArrowUp", "Tab");
  await page.keyboard.insertText(model.host);
  await press(page, "Tab");
  await enter(page, "dummy-wrong-key");
  await expectFocus(page.getByRole("combobox", { name: "Model" }));
  expect(await page.getByRole("combobox", { name: "Model" }).inputValue()).toBe("small");
  await enter(page, " ");
  await page.getByText("Dept knows no price for local/small").waitFor();
  await expectSound(page, "start-model");
  await press(page, "Tab", "Tab", "1", "Tab", "2", "Enter");
  await expectFocus(page.getByRole("heading", { name: "Check it" }));

  await page.reload();
  await page.getByText("It costs at most $0.0036.").waitFor();
  await button(page, "Check it").press("Enter");
  await page.getByText("The provider refused the key.").waitFor();
  await button(page, "Set LOCAL_API_KEY").press("Enter");
  await expectFocus(page.getByRole("textbox", { name: "Key" }));
  await enter(page, `LOCAL_API_KEY="${KEY}"`);
  await page.getByText("LOCAL_API_KEY is stored, and in use.").waitFor();
  await expectFocus(button(page, "Check it"));
  await press(page, "Enter");
  await page.getByText("The key works.").waitFor();
  await expectSound(page, "start-check");
  await button(page, "Continue").click();
  await expectFocus(page.getByRole("heading", { name: "Create a first team" }));
  if (process.env.SHOTS) await expectSound(page, "start-team");
  await press(page, "Tab", "Tab", "Enter");
  await expectFocus(page.getByRole("heading", { name: "Try it" }));
  await press(page, "Tab", "Enter");
  await page.getByText("It is on its way.").first().waitFor();
  expect(model.requests.at(-1).brief).toContain("Where is order 1042?");
});

test("UI9: a missing key is set from where it is shown, then replaced and removed, and the page keeps no value", async () => {
  const rig = await setUp({
    replies: { "dept-doctor": probe },
    agents: (tools) => ({
      billing: {
        tools: [tools.tool("refund", { action: { auth_ref: "shop" } })],
        credential_slots: [{ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: [tools.host] }],
      },
    }),
    project: {
      providers: { lab: { api_key_env: "LAB_API_KEY" } },
      channels: { mail: { type: "email", url_env: "MAIL_URL", from: "dept@example.com" } },
    },
    files: { "triggers/tickets.yaml": { run: "billing", webhook: GITHUB }, ".env": "HOOK_SECRET=dummy-hook-secret" },
  });
  const server = await startServer(rig);
  const page = await openPage(server, "/agents/billing");
  const field = page.getByRole("textbox", { name: "Key", exact: true });
  const facts = page.locator(".agent-facts");
  await button(facts, "Set SHOP_TOKEN").click();
  await expectFocus(field);
  await enter(page, "dummy-...wxyz");
  await page.getByText("That is a shortened key").waitFor();
  await expectSound(page, "key-dialog");
  await field.fill(" Bearer dummy-shop-key ");
  await press(page, "Enter");
  await expectFocus(button(facts, "Replace SHOP_TOKEN"));

  await page.goto(`${server.url}/keys?name=LAB_API_KEY`);
  await expectFocus(field);
  await enter(page, KEY);
  await button(page, "Check 1 model").click();
  await page.getByText("It can use tools").waitFor();
  await button(page, "Set HOOK_SECRET").click();
  await expectFocus(field);
  await enter(page, "dummy-other-secret");
  await page.getByText("A value is stored here too, but the .env file comes first.").waitFor();
  await button(page, "Check 1 model").click();
  await page.getByText("The check cost").waitFor();
  await expectSound(page, "keys");
  const kept = await page.evaluate(() =>
    JSON.stringify([localStorage, sessionStorage, location.href, document.body.innerHTML]),
  );
  expect(kept).not.toContain("dummy-");
  expect(await button(page, "Set MAIL_URL").count()).toBe(0);

  await button(page, "Remove SHOP_TOKEN").click();
  await button(page, "Remove the key").click();
  await expectFocus(button(page, "Set SHOP_TOKEN"));

  const viewer = await openPage(server, "/keys", { token: await server.tokenFor("viewer") });
  await viewer.getByText("Missing: MAIL_URL, SHOP_TOKEN. An admin can set keys.").waitFor();
  expect(await viewer.getByRole("main").getByRole("button").count()).toBe(0);
});
