import { expect, test } from "vitest";
import { makeFolder, writeFiles } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { deliver, GITHUB, HOOK_SECRET } from "../../rig/webhooks.ts";
import { serveDesk } from "../../server/overview-rig.ts";
import { expectSound, openPage } from "./browser.ts";

test("home is calm while all is well, and each thing that is not leads to what settles it", async () => {
  const weekly = { run: "desk", schedule: "0 8 29 2 *", timezone: "Europe/Berlin", input: '"fine"' };
  const { rig, server, run } = await serveDesk({
    env: { HOOK_SECRET },
    project: { max_daily_usd: 5 },
    files: {
      "triggers/report.yaml": weekly,
      "triggers/digest.yaml": weekly,
      "triggers/ticket.yaml": { run: "desk", webhook: GITHUB, input: "body.text" },
    },
  });
  await run("fine");
  const page = await openPage(server, "/");
  await page.getByRole("heading", { name: "All is well" }).waitFor();
  await expectSound(page, "home-calm");

  await run("dear", {}, await server.admit("desk", "shop", { max_daily_usd: 0.5 }));
  const runs = {};
  for (const input of ["uncounted", "locked", "locked", "label", "credit", "refund"]) runs[input] = await run(input);
  await server.api("POST", "/triggers/digest/pause");
  await deliver(server, "ticket", {});
  const slot = (ref, more) => ({
    system_prompt: "Go",
    credential_slots: [{ ref, allowed_hosts: [rig.tools.host], ...more }],
  });
  writeFiles(rig.dir, {
    "agents/courier.yaml": slot("parcels", { env: "PARCELS_KEY" }),
    "agents/sales.yaml": slot("crm", { oauth: { issuer: rig.tools.url } }),
    "agents/broken.yaml": "system_promt: Hi\n",
  });
  await page.reload();
  await page
    .getByText("1 decision waits for you. 4 things need mending. 3 runs went wrong. 1 spending cap is")
    .waitFor();
  await expectSound(page, "home");

  const links = (name) =>
    page
      .getByRole("region", { name })
      .getByRole("link")
      .evaluateAll((all) => all.map((link) => link.getAttribute("href").replace(/&since=.*/, "")));
  expect(await links("Waiting for you")).toEqual(["/inbox", `/inbox/${runs.refund.pending[0].id}`]);
  expect(await page.getByRole("region", { name: "Waiting for others" }).innerText()).toContain("for maria");
  expect(await links("To mend")).toEqual(["/agents/broken", "/triggers/ticket"]);
  expect(await links("What went wrong")).toEqual([
    ...["/runs", `/runs/${runs.label.run_id}`],
    ...["/runs?name=desk&status=failed", "/keys", `/runs/${runs.locked.run_id}`],
  ]);
  expect(await links("Spent today")).toContain("/agents/desk/a2a");
  await page.getByRole("heading", { name: "The model's provider did not accept the key" }).waitFor();
  await page.getByRole("button", { name: "Sign in", exact: true }).waitFor();

  await page.getByRole("button", { name: "Set the key" }).press("Enter");
  await page.getByRole("dialog").getByLabel("Key", { exact: true }).fill("dummy-key-for-parcels");
  await page.keyboard.press("Enter");
  await page.getByText("3 things need mending.").waitFor();
  await page.locator("h1:focus").waitFor();

  await page.getByRole("link", { name: "2 failed runs of desk" }).press("Enter");
  await expect.poll(() => page.locator("main a[href^='/runs/run_']").count(), { timeout: 10_000 }).toBe(2);

  const empty = await startServer({ dir: makeFolder({ "dept.yaml": "" }) });
  await (await openPage(empty, "/")).waitForURL(`${empty.url}/start`);
});
