import { expect, test } from "vitest";
import { call } from "../../rig/model-server.ts";
import { pipeline, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

const press = (within, name) => within.getByRole("button", { name }).first().click();
const shows = (within, words) => within.getByText(words).first().waitFor();

test("a run is forked at a member with an edited brief, and its write waits for a person", async () => {
  // The replies are scripted.
  const rig = await setUp({
    team: pipeline(["triage", "billing"]),
    agents: (tools) => ({ billing: { tools: [tools.tool("refund")] } }),
    replies: { triage: "It is a refund.", billing: [call("refund", { order: 1042 }), "Refunded."] },
  });
  const server = await startServer(rig);
  const { body } = await server.api("POST", "/runs?wait=true", { body: { name: "team", input: "Order 1042 broke." } });
  const page = await openPage(server, `/runs/${body.run_id}?task=billing`);
  await press(page, "Run again from here");
  const dialog = page.getByRole("dialog");
  expect(await dialog.getByRole("textbox", { name: "Brief" }).inputValue()).toContain("It is a refund.");
  await expectSound(page, "fork-dialog");
  await dialog.getByRole("textbox", { name: "Brief" }).fill("Refund order 1042, and be kind.");
  await dialog.getByRole("textbox", { name: "Model" }).fill("big");
  await press(dialog, "Start the new run");
  await shows(dialog, "is not a model");
  await dialog.getByRole("textbox", { name: "Model" }).fill("lab/small");
  await press(dialog, "Start the new run");

  await shows(page, "This fork may be repeating a write.");
  expect(rig.model.callsOf("billing").at(-1).brief).toBe("Refund order 1042, and be kind.");
  await press(page.getByRole("region", { name: "The team", exact: true }), /^triage/);
  await shows(page, "This one was not run again");
  await expectSound(page, "fork-waiting");
  await page.getByRole("link", { name: body.run_id }).first().click();
  await page.getByRole("status").getByText("Completed", { exact: true }).waitFor();
  expect(rig.tools.requests).toHaveLength(1);
});
