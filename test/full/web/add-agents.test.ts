import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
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
