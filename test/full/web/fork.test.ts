import { expect, test } from "vitest";
import { call } from "../../rig/model-server.ts";
import { membersOf, pipeline, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { never } from "../../rig/server.ts";
import { READ_ONLY } from "../../rig/tool-server.ts";
import { expectSound, openPage } from "./browser.ts";

const press = (within, name) => within.getByRole("button", { name }).first().click();
const shows = (within, words) => within.getByText(words).first().waitFor();

test("UI11: a run is forked at a member with an edited brief, its write waits for a person, and only the rest is called reused", async () => {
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
  await page.getByRole("link", { name: "Timeline" }).click();
  await shows(page, "Asked a person to approve refund");
  const tasks = await page.locator("[data-kind=task]").allTextContents();
  expect(tasks).toEqual([expect.stringContaining("triageReused: Task"), expect.stringContaining("billingTask")]);
  await page.goBack();
  await page.getByRole("link", { name: body.run_id }).first().click();
  await page.getByRole("status").getByText("Completed", { exact: true }).waitFor();
  expect(rig.tools.requests).toHaveLength(1);
});

test("UI11: a run names its trigger, its tool step and what it remembered, and one that is queued says for what", async () => {
  const steps = [
    { id: "fetch", member: "clerk", tool: "look", input: { order: "'1042'" } },
    { id: "note", member: "clerk", depends_on: ["fetch"] },
  ];
  const rig = await setUp({
    team: { members: membersOf(["clerk"]), orchestration: { mode: "workflow", steps } },
    agents: ({ tool }) => ({ clerk: { memory: {}, tools: [tool("look", READ_ONLY)] } }),
    replies: {
      clerk: [call("remember", { text: "Order 1042 is late." }), call("recall", { query: "late" }), "Noted."],
      sleeper: () => never,
    },
    files: { "triggers/monday.yaml": { run: "team", prompt: "Check the orders.", schedule: "0 9 * * 1" } },
  });
  const server = await startServer(rig);
  await server.api("POST", "/triggers/monday/fire", { body: {} });
  const [{ run_id }] = (await server.api("GET", "/runs")).body.runs;
  const page = await openPage(server, `/runs/${run_id}`);
  await shows(page, "Found 1 note for “late”");
  await shows(page, "Kept a note");
  expect(await page.getByRole("link", { name: "monday" }).getAttribute("href")).toBe("/triggers/monday");
  await expectSound(page, "run-memory");
  await press(page.getByRole("region", { name: "The team", exact: true }), /^fetch/);
  await shows(page, "Tool step, with no model");

  const ask = () => server.api("POST", "/runs", { body: { name: "sleeper", input: "Wait.", context: "one" } });
  await ask();
  await page.goto(`${server.url}/runs/${(await ask()).body.run_id}`);
  await page.getByRole("link", { name: "an earlier request" }).waitFor();
  await page.getByRole("status").getByText("Queued").waitFor();
});
