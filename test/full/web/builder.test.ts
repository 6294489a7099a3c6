import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { delegate } from "../../rig/model-server.ts";
import { hub, peers, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

const button = (page, name) => page.getByRole("button", { name, exact: true });
const box = (page, title) => page.locator(".box").filter({ has: page.getByText(title, { exact: true }) });
const textOf = (rig, slug) => readFileSync(join(rig.dir, "departments", `${slug}.yaml`), "utf8");
const shown = (locator) => locator.first().waitFor();
const titles = (page) => page.locator(".box strong").allTextContents();

async function begin(rig, name, answers, shape) {
  const page = await openPage(await startServer(rig), "/departments");
  await page.getByRole("link", { name: "New department" }).first().click();
  await page.getByLabel("Name", { exact: true }).fill(name);
  for (const [at, answer] of answers.entries())
    await page.getByRole("radio", { name: answer, exact: true }).nth(at).check();
  if (shape) await page.getByRole("radio", { name: shape }).check();
  return page;
}

async function add(page, ...agents) {
  for (const agent of agents) await page.getByRole("button", { name: `Add ${agent} ` }).click();
}

async function draw(page, from, to) {
  const handle = (id, type) => page.locator(`.react-flow__node[data-id="${id}"] .react-flow__handle.${type}`);
  await handle(from, "source").dragTo(handle(to, "target"), { steps: 4 });
}

async function save(page) {
  await button(page, "Review and save").click();
  await shown(page.getByRole("dialog").getByText("A run costs at most"));
  await button(page, "Save").click();
  await shown(page.getByRole("link", { name: "Try it" }));
}

async function tryIt(page, request, answer) {
  await page.getByRole("link", { name: "Try it" }).click();
  await page.getByLabel("Message", { exact: true }).fill(request);
  await button(page, "Send").click();
  await shown(page.getByRole("main").getByText(answer));
}

test("a pipeline is built from an empty page, put in order, saved and run", async () => {
  const rig = await setUp({ replies: { researcher: "Notes", writer: "A draft", reviewer: "The checked article" } });
  const page = await begin(rig, "Blog posts", ["Yes"]);
  await shown(page.getByRole("radio", { name: "Pipeline Suggested", checked: true }));
  await button(page, "Open the canvas").click();
  await expectSound(page, "builder-empty");
  await add(page, "reviewer", "writer", "researcher");
  await box(page, "researcher").click();
  await button(page, "Earlier").click();
  await button(page, "Earlier").click();
  await expect.poll(() => titles(page)).toEqual(["researcher", "reviewer", "writer"]);
  await draw(page, "researcher", "writer");
  await expect.poll(() => titles(page)).toEqual(["researcher", "writer", "reviewer"]);
  await button(page, "Undo").click();
  await expect.poll(() => titles(page)).toEqual(["researcher", "reviewer", "writer"]);
  await page.keyboard.press("Control+Shift+Z");
  await page.reload();
  await expect.poll(() => titles(page), { timeout: 10_000 }).toEqual(["researcher", "writer", "reviewer"]);
  await save(page);

  expect(parse(textOf(rig, "blog-posts"))).toEqual({
    name: "Blog posts",
    members: ["researcher", "writer", "reviewer"].map((alias) => ({ alias, agent: alias })),
    topology: { pattern: "pipeline" },
  });
  await tryIt(page, "Write about tides", "The checked article");
  expect(rig.model.requests.map(({ agent }) => agent)).toEqual(["researcher", "writer", "reviewer"]);
});

test("a hub is built with its routing table, and gets exactly the prompt that was previewed", async () => {
  const rig = await setUp({
    replies: { desk: [delegate("money"), "Your refund is on its way"], billing: "Refunded" },
    agents: {
      desk: { name: "Front desk", description: "Greets customers and finds who can help." },
      billing: { name: "Billing", description: "Invoices, charges and refunds." },
      delivery: { name: "Delivery", description: "Tracks parcels and rebooks deliveries." },
      returns: { name: "Returns", description: "Books returns and prints their labels." },
      accounts: { name: "Accounts", description: "Sign-in trouble, addresses and closing an account." },
    },
  });
  const page = await begin(rig, "Customer support", ["No", "Yes"]);
  await expectSound(page, "new-department");
  await button(page, "Open the canvas").click();
  await add(page, "Accounts", "Front desk", "Delivery", "Returns");
  await box(page, "desk").click();
  await button(page, "Make it the hub").click();
  await shown(box(page, "accounts").getByText("1 warning"));
  await expectSound(page, "builder-warnings");

  await page.getByRole("region", { name: "Checks" }).getByRole("button", { name: "Member accounts" }).click();
  await page.getByLabel("Agent", { exact: true }).selectOption("billing");
  await page.getByLabel("Alias").fill("delivery");
  await shown(page.getByText('"delivery" is taken.'));
  await page.getByLabel("Alias").fill("money");
  await page.keyboard.press("Enter");
  await page.getByLabel("If it fails").selectOption("fail");
  await page.getByLabel("Budget (USD)").fill("0.25");

  await page.getByRole("link", { name: "Routing" }).click();
  const routes = {
    money: ["invoices, charges, refunds", "delivery questions"],
    delivery: ["where a parcel is", "sending goods back"],
    returns: ["sending goods back", "<b>refunds</b>"],
  };
  for (const [name, [use, not]] of Object.entries(routes)) {
    await page.getByRole("group", { name }).getByLabel("Use when").fill(use);
    await page.getByRole("group", { name }).getByLabel("Not for").fill(not);
  }
  const preview = page.getByRole("region", { name: "Prompt preview" }).locator("pre");
  await shown(preview.getByText("<b>refunds</b>"));
  const previewed = await preview.textContent();
  await expectSound(page, "builder-routing");
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByLabel("Budget (USD)").fill("1");
  await shown(page.getByText("No problems. A run costs at most $1.00."));
  await expectSound(page, "builder-settings");
  await page.getByRole("link", { name: "Canvas" }).click();
  await box(page, "money").click();
  await expectSound(page, "builder-hub");
  await button(page, "Review and save").click();
  await shown(page.getByRole("dialog").getByText("desk may call money, delivery, returns."));
  await expectSound(page, "builder-review");
  await page.keyboard.press("Escape");
  await save(page);

  const saved = parse(textOf(rig, "customer-support"));
  expect(saved.topology).toEqual({ pattern: "hub-orchestrator", hub: "desk" });
  expect(saved.members[0]).toMatchObject({
    alias: "money",
    agent: "billing",
    on_failure: "fail",
    max_budget_usd: 0.25,
  });
  await tryIt(page, "I was charged twice", "Your refund is on its way");
  expect(rig.model.requests[0].body.messages[0].content.split("\n\nToday is ")[0]).toBe(previewed);
  await page.getByRole("link", { name: "Departments" }).click();
  await shown(page.getByText("Hub · 4 members"));
  await expectSound(page, "departments");
});

test("peers get edges by drawing and from the keyboard, and a rename keeps them", async () => {
  const rig = await setUp({
    replies: {
      analyst: [delegate("author"), "The final report"],
      writer: [delegate("checker"), "Text"],
      checker: "Sound",
    },
  });
  const page = await begin(rig, "Reports", ["No", "No"]);
  await button(page, "Open the canvas").click();
  await add(page, "analyst", "writer", "checker");
  await expectSound(page, "builder-open-peers");
  await draw(page, "analyst", "writer");
  await expect.poll(() => page.locator(".react-flow__edge").count()).toBe(1);
  await draw(page, "analyst", "checker");
  await page.getByLabel("analyst to checker").dispatchEvent("click");
  await page.keyboard.press("Delete", { delay: 50 });
  await shown(page.getByText('No edge leads from "analyst" to "checker".'));
  await box(page, "writer").press("Enter");
  await page.getByRole("group", { name: "May call" }).getByLabel("checker").press("Space");
  await page.getByLabel("Alias").fill("author");
  await page.keyboard.press("Enter");
  await save(page);

  expect(parse(textOf(rig, "reports")).topology.edges).toEqual([
    ["analyst", "author"],
    ["author", "checker"],
  ]);
  await tryIt(page, "Report on sales", "The final report");
});

test("a ninth peer is refused on the spot, and so is making peers of nine", async () => {
  const rig = await setUp({ team: peers([..."abcdefgh"]), agents: { ninth: {} } });
  const page = await openPage(await startServer(rig), "/departments/team");
  await add(page, "ninth");
  await shown(page.getByRole("alert").getByText("Peer-to-peer allows at most 8 peers."));
  expect(await titles(page)).toHaveLength(8);
  await expectSound(page, "builder-ninth-peer");

  await page.getByLabel("Wiring", { exact: true }).selectOption("Hub");
  await add(page, "ninth");
  await page.getByLabel("Wiring", { exact: true }).selectOption("Peers");
  await shown(page.getByRole("status").getByText("at most 8 peers"));
  expect(await page.getByLabel("Wiring", { exact: true }).inputValue()).toBe("hub-orchestrator");
});

test("a branching workflow is built from the declared fields, and only the chosen branch runs", async () => {
  const properties = { kind: { enum: ["refund", "delivery"] }, order: { type: "string" } };
  const rig = await setUp({
    replies: { triage: '{"kind": "refund", "order": "A-7"}', billing: "Refunded", writer: "We have refunded A-7" },
    agents: { triage: { output_schema: { type: "object", properties, required: ["kind", "order"] } }, shipping: {} },
  });
  const page = await begin(rig, "Refunds", [], "Workflow");
  await button(page, "Open the canvas").click();
  await add(page, "triage", "billing", "shipping", "writer");
  await box(page, "shipping").click();
  await page.getByRole("group", { name: "Waits for" }).getByLabel("billing").uncheck();
  await page.getByRole("group", { name: "Waits for" }).getByLabel("triage").check();
  await page.getByLabel("Only when", { exact: true }).fill('steps.triage.output.knd == "delivery"');
  await shown(box(page, "shipping").getByText("1 error"));
  await button(page, "Review and save").click();
  await shown(page.getByRole("dialog").getByText("knd"));
  expect(await button(page, "Save").isDisabled()).toBe(true);
  await button(page, "Keep editing").click();
  await page.getByLabel("Only when", { exact: true }).fill('steps.triage.output.kind == "delivery"');

  await box(page, "billing").click();
  await button(page, "Fields for Only when").click();
  await expectSound(page, "builder-workflow");
  await button(page, 'steps.triage.output.kind == "refund" boolean').click();
  await button(page, "Add a named value").click();
  await page.getByLabel("Name of value 1").fill("order");
  await page.keyboard.press("Enter");
  await button(page, "Fields for order").click();
  await button(page, "steps.triage.output.order string").click();
  await draw(page, "billing", "writer");
  await draw(page, "writer", "triage");
  await shown(page.getByRole("status").getByText("writer already waits for triage."));
  await box(page, "triage").click();
  await page.getByLabel("Step name").fill("sort-out");
  await page.keyboard.press("Enter");
  await save(page);

  expect(parse(textOf(rig, "refunds")).orchestration.steps).toEqual([
    { id: "sort-out", member: "triage" },
    {
      ...{ id: "billing", member: "billing", depends_on: ["sort-out"] },
      ...{ when: 'steps["sort-out"].output.kind == "refund"', input: { order: 'steps["sort-out"].output.order' } },
    },
    {
      id: "shipping",
      member: "shipping",
      depends_on: ["sort-out"],
      when: 'steps["sort-out"].output.kind == "delivery"',
    },
    { id: "writer", member: "writer", depends_on: ["shipping", "billing"] },
  ]);
  await tryIt(page, "Refund A-7", "We have refunded A-7");
  expect(rig.model.requests.map(({ agent }) => agent)).toEqual(["triage", "billing", "writer"]);
});

test("a group repeats until a declared field holds, and a planner can take over", async () => {
  const output_schema = { type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] };
  const rig = await setUp({ agents: { writer: {}, reviewer: { output_schema } } });
  const page = await begin(rig, "Articles", [], "Workflow");
  await button(page, "Open the canvas").click();
  await button(page, "Group").click();
  await button(page, "Approval").click();
  await box(page, "group").click();
  await button(page, "Open the group").click();
  await add(page, "writer", "reviewer");
  await button(page, "Leave group").click();
  await page.getByText("Repeat", { exact: true }).click();
  await button(page, "Fields for Until").click();
  await button(page, "steps.reviewer.output.ok boolean").click();
  await save(page);
  expect(parse(textOf(rig, "articles")).orchestration.steps).toEqual([
    {
      id: "group",
      repeat: { until: "steps.reviewer.output.ok" },
      steps: [
        { id: "writer", member: "writer" },
        { id: "reviewer", member: "reviewer", depends_on: ["writer"] },
      ],
    },
    { id: "approval", approve: "Go ahead with this?", depends_on: ["group"] },
  ]);

  await page.getByLabel("Driven by").selectOption("dynamic");
  await box(page, "reviewer").click();
  await button(page, "Make it the planner").click();
  await save(page);
  expect(parse(textOf(rig, "articles")).orchestration).toEqual({
    mode: "orchestrator",
    planner: "reviewer",
    style: "dynamic",
  });
});

test("a viewer can look and not change, and a file that cannot be drawn says why", async () => {
  const rig = await setUp({ team: hub(["desk", "billing"]), files: { "departments/broken.yaml": "members: many\n" } });
  const server = await startServer(rig);
  const page = await openPage(server, "/departments/team", { token: await server.tokenFor("viewer") });
  await box(page, "billing").click();
  expect(await page.getByLabel("Alias").isDisabled()).toBe(true);
  expect(await page.getByLabel("Driven by").isDisabled()).toBe(true);
  await page.getByRole("link", { name: "Pre-flight" }).click();
  await shown(page.getByText("desk may call billing."));
  await expectSound(page, "builder-report");

  await page.goto(`${server.url}/departments/broken`);
  await shown(page.getByRole("alert").getByText("Line 1:"));
});

test("a step is made to call a tool, with its arguments named, and the run shows the call", async () => {
  const input_schema = { type: "object", properties: { order: { type: "string" }, note: {} }, required: ["order"] };
  const rig = await setUp({
    team: {
      members: [{ alias: "clerk", agent: "clerk" }],
      orchestration: { mode: "workflow", steps: [{ id: "find", member: "clerk", prompt: "Find it." }] },
    },
    agents: ({ tool }) => ({ clerk: { tools: [tool("lookup", { input_schema })] } }),
    handlers: { lookup: ({ body }) => `Order ${body.order} has shipped` },
  });
  const page = await openPage(await startServer(rig), "/departments/team?step=find");
  await page.getByLabel("Does").selectOption("Call lookup");
  await shown(page.getByText("The tool takes: order (required), note."));
  await page.getByLabel("order", { exact: true }).fill("input.text");
  await shown(box(page, "find").getByText("clerk: lookup"));
  await expectSound(page, "builder-tool-step");
  await save(page);

  expect(parse(textOf(rig, "team")).orchestration.steps).toEqual([
    { id: "find", member: "clerk", tool: "lookup", input: { order: "input.text" } },
  ]);
  await tryIt(page, "A7", "Order A7 has shipped");
  const [{ run_id }] = await (await rig.open()).runs();
  await page.goto(new URL(`/runs/${run_id}?task=find`, page.url()).href);
  await shown(page.locator(".call").getByText("order: A7"));
  await expectSound(page, "run-tool-step");
  expect(rig.model.requests).toEqual([]);
});
