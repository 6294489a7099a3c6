import { expect, test } from "vitest";
import { startEmbedded } from "../../examples/embedded-rig.ts";
import { decide, expectSound, openPage } from "./browser.ts";

test("the example's useChat page takes an approval across a reload, and the mounted web UI takes the staff's", async () => {
  const { url, adminToken } = await startEmbedded();
  const page = await openPage({ url }, "/", { token: null });
  await page.getByRole("button", { name: /cancel the tea tray/ }).click();
  await page.getByRole("group", { name: "Allow cancel_order?" }).waitFor();
  await expectSound(page, "embedded");
  await Promise.all([page.waitForResponse(/stream$/), page.reload()]);
  await page.getByRole("button", { name: "Check again" }).waitFor();
  await page.getByRole("button", { name: "Approve" }).click();
  await page.getByText("on their way back to you").waitFor();
  expect(await page.getByText("I will look into both.").count()).toBe(1);

  await page.getByRole("button", { name: "New chat" }).click();
  await page.getByRole("button", { name: /like a refund/ }).click();
  await page.getByText("waits for a person's approval").waitFor();
  const inbox = await openPage({ url: `${url}/dept`, adminToken }, "/pendings");
  await decide(inbox.locator("main"), "Approve");
  await page.getByRole("button", { name: "Check again" }).click();
  await page.getByText("We have refunded $40").waitFor();
});
