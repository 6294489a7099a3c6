import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { setUpCrm } from "../../oauth/crm.ts";
import { CLIENT_ENV } from "../../oauth/provider.ts";
import { writeFiles } from "../../rig/project.ts";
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
  await page.getByRole("link", { name: "Keys" }).click();
  await page.getByRole("region", { name: "Sign-ins" }).getByRole("button", { name: "Sign out" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Sign out" }).click();
  await page.getByText("Needs a sign-in").waitFor();
});

test("the agent's form edits a slot's OAuth settings, and gives an action two slots", async () => {
  const rig = await setUpCrm();
  const file = join(rig.dir, "agents/a.yaml");
  const agent = parse(readFileSync(file, "utf8"));
  agent.credential_slots.push({ ref: "key", allowed_hosts: [rig.tools.host], auth_scheme: "query", param_name: "key" });
  writeFiles(rig.dir, { "agents/a.yaml": agent });
  const page = await openPage(await startServer(rig, { env: CLIENT_ENV }), "/agents/a/edit");
  await page.getByRole("button", { name: "Save" }).waitFor();
  for (const fold of await page.locator("details").all())
    await fold.evaluate((element) => Object.assign(element, { open: true }));

  await page.getByLabel("Audience").fill("crm-api");
  await page.getByRole("button", { name: "read", exact: true }).click();
  await page.getByRole("checkbox", { name: "key", exact: true }).check();
  await page.getByRole("button", { name: "Review and save" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Save", exact: true }).click();
  await expect
    .poll(() => parse(readFileSync(file, "utf8")), { timeout: 20_000 })
    .toMatchObject({
      tools: [{ action: { auth_ref: ["crm", "key"] } }, { action: { auth_ref: "crm" } }],
      credential_slots: [{ oauth: { audience: "crm-api", issuer: rig.provider.url } }, { param_name: "key" }],
    });
});
