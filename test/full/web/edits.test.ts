import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { membersOf, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

const TYPOS = [
  "500-",
  "1,5",
  "1e",
  "1e3",
  "$5",
  "5 00",
  "05",
  " ",
  "-",
  "-5",
  "0x10",
  "Infinity",
  "９",
  "9007199254740993",
];

const BILLING = `system_prompt: You settle refunds.
web_fetch: {allowed_hosts: [docs.example.com]}
tools:
  - name: refund
    input_schema: {type: object, properties: {amount: {type: number}}}
    action: {type: http, method: POST, url: "https://shop.example.com/refunds"}
    approval: {when: args.amount > 50, expires_secs: 600}
    max_amount: 200 # by policy
`;

const PEERS = `members:
  - {alias: a, agent: a}
  - {alias: b, agent: b}
  - {alias: c, agent: c}
topology:
  pattern: peer-to-peer
  entry: b # it reads the request
  edges:
    - [b, a] # only b may ask a
    - [a, c]
`;

const button = (within, name) => within.getByRole("button", { name, exact: true });
const field = (within, label) => within.getByLabel(label, { exact: true });
const removals = (page) => page.getByRole("list", { name: "Removed settings" }).getByRole("listitem");

async function openEditor(path, file, text) {
  const rig = await setUp({ agents: { a: {}, b: {}, c: {} }, files: { [file]: text } });
  const page = await openPage(await startServer(rig), path);
  return { page, onDisk: () => readFileSync(join(rig.dir, file), "utf8") };
}

async function review(page) {
  await button(page, "Review and save").click();
  await page.getByRole("dialog").locator(".diff").waitFor();
}

async function save(page) {
  await button(page, "Save").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

async function expectNoSave(page, path) {
  await review(page);
  await page.getByRole("dialog").getByText(`${path} cannot be read as it is typed.`).waitFor();
  expect(await button(page, "Save").isDisabled()).toBe(true);
  await button(page, "Keep editing").click();
}

async function retype(input, text) {
  await input.selectText();
  await input.pressSequentially(text);
}

test("PR26: a cap that is not plainly a number is a field error, and nothing is saved until it is corrected", async () => {
  const { page, onDisk } = await openEditor("/agents/billing/edit", "agents/billing.yaml", BILLING);
  const tool = page.getByRole("button", { name: /^refund/ });
  await tool.click();
  const cap = field(page, "Cap for a context");
  for (const typo of TYPOS) {
    await retype(cap, typo);
    expect([await cap.inputValue(), await cap.getAttribute("aria-invalid")]).toEqual([typo, "true"]);
  }
  await retype(cap, "1,5");
  await page.getByText("This is not a number.").scrollIntoViewIfNeeded();
  await expectSound(page, "form-typo");
  await expectNoSave(page, "Tool refund: Caps");
  // The error outlasts its field.
  await page.reload();
  await expectNoSave(page, "Tool refund: Caps");
  await tool.click();
  expect(await cap.inputValue()).toBe("1,5");

  await retype(cap, "1.50");
  for (const typo of ['{"fee": 1,5}', '{"id": 9007199254740993}']) {
    await field(page, "Body").fill(typo);
    await expectNoSave(page, "Tool refund: Body");
  }
  await field(page, "Body").fill("");
  await review(page);
  expect(await removals(page).count()).toBe(0);
  await save(page);
  expect(onDisk()).toBe(BILLING.replace("200", "1.5"));

  await cap.fill("");
  await review(page);
  expect(await removals(page).allInnerTexts()).toEqual(["Tool refund: Caps 1.5"]);
});

test("PR26: a typo in a run's input, a raised limit or a caller's quota sends nothing", async () => {
  const orchestration = {
    mode: "workflow",
    input_schema: { type: "object", properties: { amount: { type: "number" } } },
    steps: [
      { id: "one", member: "a" },
      { id: "two", member: "b", depends_on: ["one"] },
    ],
  };
  const rig = await setUp({
    replies: { a: "A", b: "B" },
    team: { members: membersOf(["a", "b"]), orchestration, limits: { max_tokens: 1 } },
  });
  const server = await startServer(rig);
  const page = await openPage(server, "/chat/team");
  const sent = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.postDataJSON()));
  const correct = async (input, right) => {
    for (const typo of ["1,5", "500-", "9007199254740993"]) {
      await retype(input, typo);
      await input.press("Enter");
      expect(await input.getAttribute("aria-invalid")).toBe("true");
    }
    await retype(input, right);
    await input.press("Enter");
  };
  await correct(page.getByLabel("amount"), "-.5");
  await button(page, "Raise the limit").click();
  await correct(page.getByLabel("The run's token limit"), "90000");
  await page.getByText("Completed", { exact: true }).first().waitFor();
  await page.goto(`${server.url}/departments/team/a2a`);
  await button(page, "Add a caller").click();
  await field(page, "Name").fill("shop");
  await correct(field(page, "USD a day, at most"), " 2.5 ");
  await page.getByText("The token of shop").waitFor();
  expect(sent.filter((body) => !body.definition)).toMatchObject([
    { input: { amount: -0.5 } },
    { limits: { max_tokens: 90_000 } },
    { max_daily_usd: 2.5 },
  ]);
});

test("PR27: a member that gets a new alias, agent and place in one save keeps its comments", async () => {
  const [first, second] = [
    "  # Reads the mail\n  - alias: a # not for long\n    agent: a # the cheap one\n",
    "  # Answers\n  - {alias: b, agent: b}\n",
  ];
  const file = (...members) => `members:\n${members.join("")}topology: {pattern: pipeline}\n`;
  const { page, onDisk } = await openEditor("/departments/team?member=a", "departments/team.yaml", file(first, second));
  await field(page, "Agent").selectOption("c");
  await field(page, "Alias").fill("checker");
  await page.keyboard.press("Enter");
  await button(page, "Later").click();
  await review(page);
  expect(await removals(page).count()).toBe(0);
  await save(page);
  expect(onDisk()).toBe(file(second, first.replace("alias: a", "alias: checker").replace("agent: a", "agent: c")));
});

test("PR28: peers keep their edges and entry through every other wiring and mode, a reload and a rename", async () => {
  const { page, onDisk } = await openEditor("/departments/team", "departments/team.yaml", PEERS);
  const isUnchanged = () => page.getByRole("link", { name: "Try it" }).waitFor();
  for (const [label, ...choices] of [
    ["Wiring", "pipeline", "peer-to-peer"],
    ["Wiring", "hub-orchestrator", "pipeline", "peer-to-peer"],
    ["Driven by", "workflow", "topology"],
    ["Driven by", "dynamic", "workflow", "static", "topology"],
  ]) {
    for (const choice of choices) await field(page, label).selectOption(choice);
    await isUnchanged();
  }
  await field(page, "Anyone may call anyone").check();
  await field(page, "Anyone may call anyone").uncheck();
  await isUnchanged();

  await field(page, "Wiring").selectOption("pipeline");
  await review(page);
  expect(await removals(page).allInnerTexts()).toEqual(['Who starts "b"', 'May call [["b","a"],["a","c"]]']);
  await expectSound(page, "review-removals");
  await page.reload();
  await page
    .locator(".box")
    .filter({ has: page.getByText("b", { exact: true }) })
    .click();
  await field(page, "Alias").fill("desk");
  await page.keyboard.press("Enter");
  await field(page, "Wiring").selectOption("peer-to-peer");
  await review(page);
  expect(await removals(page).count()).toBe(0);
  await save(page);
  expect(onDisk()).toBe(PEERS.replace(/(?<=alias: |entry: |\[)b/g, "desk"));
});

test("PR28: a dynamic planner stays within the edges, and a workflow's steps come back", async () => {
  const { page, onDisk } = await openEditor(
    "/departments/team",
    "departments/team.yaml",
    PEERS.replace(/ {2}entry.*\n/, ""),
  );
  await field(page, "Driven by").selectOption("workflow");
  await button(page, "Approval").click();
  await field(page, "Driven by").selectOption("topology");
  await field(page, "Driven by").selectOption("dynamic");
  await review(page);
  await save(page);
  expect(parse(onDisk()).topology.edges).toEqual(parse(PEERS).topology.edges);
  await field(page, "Driven by").selectOption("workflow");
  await review(page);
  await save(page);
  expect(parse(onDisk()).orchestration.steps.map(({ id }) => id)).toEqual(["a", "b", "c", "approval"]);
});

test("PR28: an agent's gate, action and hosts come back when their switch does", async () => {
  const { page } = await openEditor("/agents/billing/edit", "agents/billing.yaml", BILLING);
  await page.getByRole("button", { name: /^refund/ }).click();
  for (const [label, ...choices] of [
    ["Needs a person's approval", "none", "when"],
    ["Needs a person's approval", "human", "when"],
    ["What it does", "prompt-template", "http"],
    ["Web pages that it may read", "public", "Those of listed hosts"],
  ]) {
    await field(page, label).selectOption(choices[0]);
    await page.getByText("Not saved").waitFor();
    await field(page, label).selectOption(choices[1]);
    await page.getByText("Saved", { exact: true }).waitFor();
  }
  await field(page, "Needs a person's approval").selectOption("none");
  await review(page);
  expect(await removals(page).innerText()).toContain("Tool refund: Needs a person's approval");
});
