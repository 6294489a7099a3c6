import { expect, test } from "vitest";
import { echoAgent } from "../../cli/teams.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage, PHONE } from "./browser.ts";

test("UI11: an old or unknown address leads somewhere, and a phone reaches every section from the keyboard", async () => {
  const server = await startServer(await echoAgent());
  const page = await openPage(server, "/pendings", { viewport: PHONE });
  await page.waitForURL(`${server.url}/inbox`);
  await page.goto(`${server.url}/no/such/place`);
  await page.getByRole("heading", { name: "There is no such page" }).waitFor();

  const bar = page.getByRole("navigation", { name: "Sections" });
  expect(await bar.getByRole("link").allInnerTexts()).toEqual(["Home", "Inbox", "Runs", "Departments"]);
  await bar.getByRole("button", { name: "More" }).press("Enter");
  const more = page.getByRole("dialog").getByRole("link");
  expect(await more.allInnerTexts()).toEqual(["Agents", "Triggers", "Memories", "Keys", "Evals", "Usage"]);
  await expectSound(page, "more-sections");
  await more.last().press("Enter");
  await page.locator("h1:focus", { hasText: "Usage" }).waitFor();
  expect(await page.title()).toBe("Usage · Dept");
});
