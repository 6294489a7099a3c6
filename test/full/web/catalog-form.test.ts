import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { makeFolder } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

const HAND_WRITTEN = `# Owned by the finance team.
$schema: ../.schemas/agent.json
description: Refunds. # keep it short
system_prompt: |
  You settle refunds.
tools:
  # Finance wants to see each one.
  - name: refund
    input_schema: {type: object, properties: {amount: {type: number, minimum: 1}}, additionalProperties: false}
    action: {type: http, method: post, url: "https://shop.example.com/refunds"}
    annotations: {title: Refund}
    approval: human
    max_amount: 200 # by policy
`;

async function openProject(path, files) {
  const dir = makeFolder({ "dept.yaml": { model: "ollama/llama3.2" }, ...files });
  const server = await startServer({ dir });
  const page = await openPage(server, path);
  return { page, textOf: (slug) => readFileSync(join(dir, `agents/${slug}.yaml`), "utf8") };
}

const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
const field = (within, label) => within.getByLabel(label, { exact: true });
const unfold = (page, name) => page.getByRole("heading", { name, exact: true }).click();

async function save(page) {
  await press(page, "Review and save");
  await press(page.getByRole("dialog"), "Save");
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

test("an agent is made in an empty project, with problems shown at their fields", async () => {
  const { page, textOf } = await openProject("/catalog");
  await page.getByRole("heading", { name: "No agents yet" }).waitFor();
  await page.getByRole("link", { name: "New agent" }).click();
  await field(page, "Name").fill("Billing desk");
  await field(page, "Job").fill("Charges and refunds.");
  await expectSound(page, "new-agent");
  await press(page, "Continue");
  await field(page, "Instructions").fill("You settle billing questions.");
  await page.reload();
  await field(page, "Instructions").waitFor();
  await expectSound(page, "form-new");

  await unfold(page, "Credentials");
  await press(page, "Add a slot");
  await field(page, "Slot name").fill("shop");
  await field(page, "Environment variable").fill("SHOP_TOKEN");
  await field(page, "Allowed hosts").pressSequentially("shop.example.com\nb.example.com");
  await press(page, "Add a tool");
  await field(page, "Tool name").fill("refund");
  await press(page, "Add argument");
  await field(page.getByRole("group", { name: "argument 1" }), "Name").fill("amount");
  await page.keyboard.press("Tab");
  await field(page, "Type").selectOption("Number");
  expect(await page.getByLabel("It changes nothing").isChecked()).toBe(true);
  await field(page, "Method").selectOption("POST");
  expect(await page.getByLabel("It changes nothing").isChecked()).toBe(false);
  await field(page, "URL").fill("https://shop.example.com/refunds/{amuont}");
  await field(page, "Credential").selectOption("shop");
  await field(page, "Needs a person's approval").selectOption("On a condition");
  await field(page, "Condition").fill("args.amount > 50");
  await field(page, "Cap for a day").fill("500");
  await page.getByRole("textbox", { name: "URL", description: /amuont/ }).scrollIntoViewIfNeeded();
  expect(await field(page, "URL").getAttribute("aria-invalid")).toBe("true");
  await expectSound(page, "form-tool");
  await field(page, "URL").fill("https://shop.example.com/refunds");

  await press(page, "Add a tool");
  await field(page, "Tool name").fill("policy");
  await field(page, "What it does").selectOption("Fills in a template");
  await field(page, "Template").fill("Refund within 30 days.");
  await page.getByRole("group", { name: "An answer counts only after" }).getByLabel("policy").check();
  for (const section of ["Model", "Answer", "Guardrails", "Subagents"]) await unfold(page, section);
  await field(page, "Fallback models").fill("ollama/qwen3");
  await press(page, "Add field");
  await page.getByRole("group", { name: "What it says" }).getByLabel("Redact").check();
  await field(page, "It may start subagents").check();
  await field(page, "At work at once").fill("2");
  await expectSound(page, "form-rest");
  await save(page);

  expect(parse(textOf("billing-desk"))).toEqual({
    name: "Billing desk",
    description: "Charges and refunds.",
    system_prompt: "You settle billing questions.",
    credential_slots: [{ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: ["shop.example.com", "b.example.com"] }],
    tools: [
      {
        name: "refund",
        input_schema: { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] },
        action: { type: "http", method: "POST", url: "https://shop.example.com/refunds", auth_ref: "shop" },
        approval: { when: "args.amount > 50" },
        max_amount: { per_day: 500 },
      },
      { name: "policy", action: { type: "prompt-template", template: "Refund within 30 days." } },
    ],
    must_call: ["policy"],
    fallback_models: ["ollama/qwen3"],
    output_schema: { type: "object", properties: { field_1: { type: "string" } }, required: ["field_1"] },
    guardrails: { output: { redact_pii: true } },
    sub_agents: { enabled: true, max_concurrent: 2 },
  });
  expect(await page.getByRole("link", { name: "Try it" }).getAttribute("href")).toBe("/chat/billing-desk");
}, 120_000);

test("an edit of a hand-written agent changes only what was edited, and never drops its gate", async () => {
  const { page, textOf } = await openProject("/agents/billing/edit", {
    "agents/billing.yaml": HAND_WRITTEN,
    "agents/muddle.yaml":
      "name: [a]\ntemprature: 1\ntools: [7, {input_schema: 3, approval: [], requires: 1}]\nmust_call: 5\ncredential_slots: no\n",
  });
  await field(page, "Job").fill("Refunds and credits.");
  await press(page, "refund");
  await field(page, "Seconds until it expires").fill("60");
  await field(page, "Seconds until it expires").fill("");
  await field(page, "Cap for a context").fill("300");
  await field(page, "Runs").selectOption("elsewhere");
  await field(page, "Address of its card").waitFor();
  expect(await field(page, "Instructions").count()).toBe(0);
  await press(page, "Undo");
  await save(page);
  expect(textOf("billing")).toBe(HAND_WRITTEN.replace("Refunds.", "Refunds and credits.").replace("200", "300"));

  await field(page, "Job").fill("A slip.");
  await press(page, "Discard");
  await expect.poll(() => field(page, "Job").inputValue(), { timeout: 10_000 }).toBe("Refunds and credits.");

  await page.goto(new URL("/agents/muddle/edit", page.url()).href);
  await page
    .getByRole("alert")
    .getByText(/temprature/)
    .waitFor();
  await page.getByRole("group", { name: "Tool 2" }).getByRole("button", { expanded: false }).click();
  await field(page, "Tool name").waitFor();
}, 60_000);

test("a remote agent is made with the keyboard alone, and a slug that is taken is refused", async () => {
  const { page, textOf } = await openProject("/catalog", { "agents/billing.yaml": HAND_WRITTEN });
  const { keyboard } = page;
  const tabTo = async (target) => {
    await target.waitFor();
    const hasFocus = () => target.evaluate((element) => element === document.activeElement);
    for (let presses = 0; presses < 40 && !(await hasFocus()); presses++) await keyboard.press("Tab");
    expect(await hasFocus()).toBe(true);
  };
  await tabTo(page.getByRole("link", { name: "New agent" }));
  await keyboard.press("Enter");
  await tabTo(field(page, "Name"));
  await keyboard.type("Billing\n");
  await page.getByText('The slug "billing" is taken by agents/billing.yaml').waitFor();
  await keyboard.type(" abroad\n");
  await tabTo(field(page, "Runs"));
  await keyboard.press("ArrowDown");
  await tabTo(field(page, "Address of its card"));
  await keyboard.type("https://agents.example.com/card.json");
  await tabTo(page.getByRole("button", { name: "Review and save" }));
  await keyboard.press("Enter");
  await tabTo(page.getByRole("button", { name: "Save", exact: true, disabled: false }));
  await keyboard.press("Enter");
  await page.getByText("Saved agents/billing-abroad.yaml.").waitFor();
  expect(parse(textOf("billing-abroad"))).toEqual({
    name: "Billing abroad",
    remote: { card_url: "https://agents.example.com/card.json" },
  });
}, 60_000);

test("every kind of access is set in the form, and the review says what it reaches", async () => {
  const { page, textOf } = await openProject("/agents/builder/edit", {
    "dept.yaml": {
      model: "ollama/llama3.2",
      mcp_servers: { files: { command: "mcp-files" } },
      coding_agents: { coder: { command: "acp-coder" } },
      repositories: { app: { url: "https://git.example.com/app.git" } },
      shared_folders: { handbook: { path: "handbook" } },
      terminals: { builder: {} },
    },
    "handbook/rules.md": "# Rules",
    "agents/builder.yaml": { system_prompt: "You build." },
  });
  await unfold(page, "MCP servers");
  await press(page, "Add an MCP server");
  await field(page, "Server").selectOption("files");
  await press(page, "Add an allowed tool");
  await field(page, "Its name on the server").fill("move");
  await field(page, "Needs a person's approval").selectOption("Always");
  await unfold(page, "Research");
  await field(page, "Web pages that it may read").selectOption("Those of listed hosts");
  await field(page, "Hosts of pages").fill("docs.example.com");
  await field(page, "Knowledge folder").fill("handbook");
  await expectSound(page, "form-mcp");
  await unfold(page, "Workspace");
  await field(page, "Its own files").selectOption("write");
  await field(page, "A checkout of").selectOption("app");
  await field(page, "Branches that it may push to").fill("dept/*");
  await page.getByRole("group", { name: "Shared folders" }).getByLabel("handbook").check();
  await field(page, "It may run commands, in a sandbox").check();
  await field(page, "Seconds for each command").fill("30");
  await field(page, "Seconds for each command").fill("");
  await expectSound(page, "form-workspace");

  await press(page, "Review and save");
  const reach = page.getByRole("dialog").getByRole("listitem");
  await reach.getByText("files__move: needs approval").waitFor();
  const report = await reach.textContent();
  for (const word of ["docs.example.com", "git.example.com", "dept/*", "handbook", "run_command", "web_fetch"])
    expect(report).toContain(word);
  await expectSound(page, "form-review");
  await page.keyboard.press("Escape");
  await save(page);
  const workspace = { access: "write", repository: "app", branches: ["dept/*"] };
  expect(parse(textOf("builder"))).toEqual({
    system_prompt: "You build.",
    mcp_servers: [{ name: "files", tools: [{ name: "move", approval: "human" }] }],
    web_fetch: { allowed_hosts: ["docs.example.com"] },
    knowledge: "handbook",
    workspace: { ...workspace, shared: ["handbook"] },
    terminal: {},
  });

  await page.getByRole("group", { name: "Shared folders" }).getByLabel("handbook").uncheck();
  await field(page, "Runs").selectOption("As a coding agent");
  await field(page, "Program").selectOption("coder");
  await save(page);
  expect(parse(textOf("builder"))).toEqual({ system_prompt: "You build.", workspace, coding_agent: "coder" });
});
