import { expect, test } from "vitest";
import { setUpCrm } from "../../oauth/crm.ts";
import { CLIENT_ENV } from "../../oauth/provider.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

test("an admin signs in from a pending's card, its run goes on, and the agent's page shows the sign-in", async () => {
  const rig = await setUpCrm();
  const server = await startServer(rig, { env: CLIENT_ENV });
  const { run_id } = (await server.api("POST", "/runs?wait=true", { body: { name: "a", input: "Do write" } })).body;
  const page = await openPage(server, "/pendings");
  await page.getByRole("heading", { name: "a needs a sign-in for crm, to use write" }).waitFor();
  await expectSound(page, "sign-in-card");

  await page.getByRole("button", { name: "Sign in", exact: true }).click();
  await page.getByRole("link", { name: run_id }).waitFor();
  expect(page.url()).toBe(`${server.url}/oauth/callback`);
  await expectSound(page, "sign-in-done");
  await expect.poll(() => rig.done.length, { timeout: 20_000 }).toBe(1);

  await page.getByRole("link", { name: "Open a" }).click();
  await page.getByText("Signed in", { exact: true }).waitFor();
  await expectSound(page, "sign-in-agent");
  await page.getByRole("button", { name: "Erase its tokens" }).click();
  await page.getByText("Needs a sign-in").waitFor();
});
