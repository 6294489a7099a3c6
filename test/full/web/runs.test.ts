import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { call, delegate } from "../../rig/model-server.ts";
import { hub, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { gate, never } from "../../rig/server.ts";
import { expectSound, openPage } from "./browser.ts";

const region = (page, name) => page.getByRole("region", { name, exact: true });
const shows = (within, words) => within.getByText(words).first().waitFor();
const press = (within, name) => within.getByRole("button", { name }).click();
const standsAt = (page, status) => page.getByRole("status").getByText(status, { exact: true }).waitFor();
const start = async (server, body, query = "") => (await server.api("POST", `/runs${query}`, { body })).body;

async function confirm(page, opener, verb) {
  await press(page, opener);
  await press(page.getByRole("dialog"), verb);
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

test("one child gets a note and another is canceled, and the degraded run is retried", async () => {
  const looked = gate();
  const stall = (_request, stream) => {
    if (rig.model.callsOf("shipping").length > 1) return "It is due on Thursday.";
    stream.text("The courier says");
    return never;
  };
  const rig = await setUp({
    replies: {
      desk: [{ calls: [delegate("billing"), delegate("shipping")] }, ({ results }) => `Parcel: ${results[1]}`],
      billing: [() => looked, "Refunded."],
      shipping: stall,
    },
    agents: (tools) => ({ billing: { tools: [tools.tool("look")] } }),
    team: hub(["desk", "billing", "shipping"]),
  });
  const server = await startServer(rig);
  const { run_id } = await start(server, { name: "team", input: "A refund, please. And where is my parcel?" });
  const page = await openPage(server, `/runs/${run_id}`);
  await press(region(page, "The team"), /^billing/);
  await press(page, "Send a note");
  await page.getByRole("textbox", { name: "Note" }).fill("Be generous.");
  await press(page.getByRole("dialog"), "Send");
  await shows(region(page, "The stream of billing"), "A person sent a note");
  looked.open(call("look", { order: "1042" }));
  await shows(region(page, "What desk received"), "Refunded.");
  expect(rig.model.callsOf("billing")[1].raw).toContain("Be generous.");

  await press(region(page, "The team"), /^shipping writing/);
  await page.reload();
  await shows(region(page, "The stream of shipping"), "The courier says");
  await expectSound(page, "run-working");
  await confirm(page, "Cancel task", "Cancel task");
  await standsAt(page, "Degraded");
  await shows(page.getByRole("list", { name: "What is missing" }), "shipping canceled: ");

  await confirm(page, "Retry", "Retry");
  await standsAt(page, "Completed");
  await shows(region(page, "Request and answer"), "It is due on Thursday.");
  expect(rig.tools.requests).toHaveLength(1);

  await page.getByRole("link", { name: "Timeline" }).click();
  await shows(region(page, "Timeline"), "A person canceled this task");
  await expectSound(page, "run-timeline");
  await page.getByLabel("Kind").selectOption("Retries");
  await page.reload();
  await shows(region(page, "Timeline"), "The run was retried");
  expect(await region(page, "Timeline").getByText("A person canceled").count()).toBe(0);
  await page.getByRole("link", { name: "Details" }).click();
  await shows(region(page, "Details"), 'look {"order":"1042"}');
  await expectSound(page, "run-details");
});

test("a stopped run shows partial work and goes on with a raised limit, and a canceled one is final", async () => {
  const step = (words) => ({ text: words, calls: [call("look", { words })] });
  const rig = await setUp({
    replies: { clerk: [step("Half done."), step("Nearly there."), "All done."], sleeper: () => never },
    agents: (tools) => ({ clerk: { tools: [tools.tool("look")] } }),
  });
  const server = await startServer(rig);
  const { run_id } = await start(server, { name: "clerk", input: "Look twice.", limits: { max_turns: 2 } });
  const viewer = await openPage(server, `/runs/${run_id}`, { token: await server.tokenFor("viewer") });
  await shows(viewer, "It must be at least 3");
  expect(await viewer.getByRole("button", { name: "Raise the limit" }).count()).toBe(0);
  const page = await openPage(server, `/runs/${run_id}`);
  await standsAt(page, "Stopped");
  await shows(region(page, "Request and answer"), "Partial");
  await expectSound(page, "run-stopped");
  await press(page, "Raise the limit");
  await page.getByLabel("max_turns").fill("2");
  expect(await page.getByRole("button", { name: "Resume" }).isDisabled()).toBe(true);
  await page.getByLabel("max_turns").fill("5");
  await page.keyboard.press("Enter");
  await shows(region(page, "Request and answer"), "All done.");
  await standsAt(viewer, "Completed");
  expect((await server.api("GET", `/runs/${run_id}/team`)).body.limits.max_turns).toBe(5);

  await page.goto(`${server.url}/runs/${(await start(server, { name: "sleeper", input: "Wait." })).run_id}`);
  await confirm(page, "Cancel run", "Cancel run");
  await standsAt(page, "Canceled");
  expect(await page.getByRole("button", { name: /Retry|Resume|Cancel run/ }).count()).toBe(0);
  await page.goto(`${server.url}/runs/run_none`);
  await shows(page.getByRole("alert"), 'There is no run "run_none"');
});

test("subagents are paged through, a rail is on the timeline, and a file of the answer is downloaded", async () => {
  const spawn = (goal) => call("spawn_agent", { agent: "scout", goal });
  const rig = await setUp({
    replies: {
      lead: [
        { calls: [spawn("Look north."), spawn("Look at the secret.")] },
        call("collect_agents"),
        call("attach_file", { name: "report.txt", text: "The north is clear." }),
        "Here is the report.",
      ],
      scout: "I walked a while. <final_answer>Clear.</final_answer>",
    },
    agents: {
      lead: { output_files: true, sub_agents: { enabled: true, allowed_agents: ["scout"] } },
      scout: { guardrails: { input: { deny: ["secret"] } } },
    },
  });
  const server = await startServer(rig);
  const { run_id } = await start(server, { name: "lead", input: "Report." }, "?wait=true");
  const page = await openPage(server, `/runs/${run_id}`);
  await page.getByRole("button", { name: "scout 2 tasks Failed" }).click();
  await press(page, "Previous task");
  await shows(region(page, "The stream of scout"), "I walked a while.");
  const received = await region(page, "What lead received").locator("p").textContent();
  expect([received]).toEqual(rig.model.callsOf("lead")[2].results);

  const link = region(page, "Request and answer").getByRole("link", { name: /report.txt/ });
  const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
  expect(await text(await download.createReadStream())).toBe("The north is clear.");

  await page.goto(`${server.url}/runs/${run_id}/timeline?kind=rail`);
  await press(region(page, "Timeline"), /scout Blocked by/);
  await page.getByRole("link", { name: "See its task" }).click();
  await shows(region(page, "The stream of scout"), "Blocked by");
});
