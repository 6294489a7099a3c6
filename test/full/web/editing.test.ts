import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { makeFolder, writeFiles } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { gate } from "../../rig/server.ts";
import { expectSound, openPage, PHONE } from "./browser.ts";

const BILLING = `description: Refunds. # keep it short
system_prompt: |
  You settle refunds.
  Look the order up first.
  Be brief.
tools:
  - name: refund
    action: {type: http, method: POST, url: "https://shop.example.com/refunds"}
    approval: human
credential_slots:
  - {ref: shop, env: SHOP_TOKEN, allowed_hosts: [shop.example.com]}
`;

const button = (within, name) => within.getByRole("button", { name, exact: true });
const field = (within, label) => within.getByLabel(label, { exact: true });
const expectFocus = (locator) =>
  expect.poll(() => locator.evaluate((one) => one === document.activeElement), { timeout: 10_000 }).toBe(true);

async function openProject(path, files, options) {
  const dir = makeFolder({});
  cpSync("templates/support", dir, { recursive: true });
  writeFiles(dir, { "dept.yaml": { model: "scripted/demo" }, ...files });
  const server = await startServer({ dir });
  const page = await openPage(server, path, options);
  return { dir, server, page, read: (file) => readFileSync(join(dir, file), "utf8") };
}

async function save(page) {
  await button(page, "Save").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

test("UI7: a draft outlasts its tab, a change on disk, a slow save, a deleted file and a full storage", async () => {
  const FILE = "agents/billing.yaml";
  const { dir, page: first, read } = await openProject("/agents/billing/edit", { [FILE]: BILLING });
  await field(first, "Job").fill("Refunds and credits.");
  await field(first, "Instructions").fill("You settle refunds and credits.\nLook the order up first.\nBe brief.\n");
  const page = await first.context().newPage();
  const [url, status] = [first.url(), (text) => page.getByRole("status").getByText(text, { exact: true }).waitFor()];
  await first.close();
  writeFiles(dir, { [FILE]: BILLING.replace("Refunds.", "Money.").replace("Be brief.", "Be kind.") });
  await page.goto(new URL("/catalog", url).href);
  await page.getByRole("list", { name: "Unsaved drafts" }).getByRole("link", { name: "billing" }).click();
  await button(page, "Compare").waitFor();
  await expectSound(page, "draft-changed");
  await button(page, "Compare").click();
  await page.getByRole("group", { name: "Job" }).getByRole("radio", { name: /Yours/ }).check();
  await expectSound(page, "draft-compare");
  await button(page, "Keep both").click();
  await page.locator("ins").first().waitFor();
  expect(await page.locator("del").allTextContents()).toEqual([
    "description: Money. # keep it short",
    "  You settle refunds.",
  ]);
  await expectSound(page, "draft-diff");

  const slow = gate();
  await page.route("**/api/v1/agents/billing", (route) =>
    route.request().method() === "PUT" ? slow.then(() => route.continue()) : route.continue(),
  );
  await button(page, "Save").click();
  await button(page, "Keep editing").click();
  await field(page, "Job").fill("Typed meanwhile.");
  slow.open();
  await page.getByText("Your later edits are not saved.").waitFor();
  await status("Not saved");
  expect(read(FILE)).toBe(
    BILLING.replace("Refunds.", "Refunds and credits.")
      .replace("refunds.", "refunds and credits.")
      .replace("brief", "kind"),
  );

  await button(page, "Discard").click();
  await status("Saved");
  await expectFocus(button(page, "Undo"));
  await page.keyboard.press("Enter");
  expect(await field(page, "Job").inputValue()).toBe("Typed meanwhile.");

  rmSync(join(dir, FILE));
  await page.reload();
  await button(page, "Keep it as a new file").click();
  await page.evaluate(() => {
    for (let size = 1 << 22, count = 0; size > 0; ) {
      try {
        localStorage.setItem(`filler${count++}`, "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  });
  await field(page, "Job").fill("Typed into a full storage.");
  await page.getByRole("alert").getByText("storage is full").waitFor();
  await button(page, "Review and save").click();
  await save(page);
  await status("Saved");
  expect(parse(read(FILE)).description).toBe("Typed into a full storage.");
  expect(await page.getByText("storage is full").count()).toBe(0);
});

test("UI11: errors name their fields and lead to them, a pasted key is not kept, and a new name takes no draft's place", async () => {
  const { page } = await openProject("/agents/billing/edit", { "agents/billing.yaml": BILLING });
  const tool = page.getByRole("button", { name: /^refund/ });
  await tool.click();
  await field(page, "URL").fill("");
  await field(page, "Body").fill('{"amount": ');
  await tool.click();
  await field(page, "Environment variable").fill(`sk-${"aB3".repeat(12)}`);
  await page.getByText("That is not a name.").waitFor();
  expect(await page.evaluate(() => JSON.stringify({ ...localStorage }))).toMatch(/^(?!.*aB3).*SHOP_TOKEN/);
  await button(page, "Review and save").click();
  await button(page, "Tool refund: Body").waitFor();
  expect(await page.getByRole("dialog").innerText()).not.toMatch(/tools[.[]/);
  expect(await button(page, "Save").isDisabled()).toBe(true);
  await expectSound(page, "draft-errors");
  await button(page, "Tool refund: URL").click();
  await expectFocus(field(page, "URL"));
  expect(await field(page, "Body").inputValue()).toBe('{"amount": ');

  const begin = async () => {
    await page.goto(new URL("/new/agent", page.url()).href);
    await field(page, "Name").fill("Returns");
    await button(page, "Continue").click();
  };
  await begin();
  await field(page, "Instructions").fill("You take returns.");
  await begin();
  await page.getByRole("link", { name: "Open the draft" }).click();
  await button(page, "Discard").click();
  await button(page, "Bring back returns").click();
  expect(await field(page, "Instructions").inputValue()).toBe("You take returns.");
});

const TWINS = `members:
  - {alias: coordinator, agent: front-desk}
  - {alias: billing, agent: billing, use_when: refunds, require_approval: [refund]}
  - {alias: shipping, agent: shipping, use_when: parcels}
  - {alias: shipping, agent: billing, use_when: a twin}
topology: {pattern: hub-orchestrator, hub: coordinator, entry: billing}
`;

test("UI8, UI12: on a phone, a control clears each problem, a panel opens in view, and a rename mends the tests", async () => {
  const FILE = "departments/support.yaml";
  const files = { [FILE]: TWINS, "agents/mute.yaml": { system_prompt: "You listen." } };
  const { page, read } = await openProject("/departments/support", files, { viewport: PHONE });
  const [panel, checks] = [
    page.getByRole("complementary", { name: "Inspector" }),
    page.getByRole("region", { name: "Checks" }),
  ];
  await page.locator(".box").last().press("Enter");
  await expectFocus(panel);
  expect((await panel.getByRole("heading").boundingBox()).y).toBeLessThan(PHONE.height / 2);
  expect(await field(page, "Use when").inputValue()).toBe("a twin");
  await button(page, "Remove the member").click();
  await expectFocus(panel);
  expect(await page.locator(".box strong").allTextContents()).toEqual(["coordinator", "billing", "shipping"]);
  await checks.locator("p", { hasText: "has no meaning" }).getByRole("button", { name: "Remove the setting" }).click();

  const billing = page.locator(".box", { hasText: /^billing/ });
  await billing.click();
  await field(page, "Agent").selectOption("mute");
  await button(panel, "Close").click();
  await expectFocus(billing);
  await button(checks, "Member billing: Needs approval").click();
  await expectFocus(field(page, "refund"));
  await expectSound(page, "builder-problem");
  await page.keyboard.press("Space");
  await checks.getByText("No problems.").waitFor();

  await field(page, "Agent").selectOption("billing");
  await field(page, "Alias").fill("money");
  await page.keyboard.press("Control+s");
  await page.getByRole("dialog").getByText("tests/support.yaml is mended when you save.").waitFor();
  await expectSound(page, "builder-rename");
  await save(page);
  await page.getByText("and mended 2 other files.").waitFor();
  await expectFocus(page.getByRole("link", { name: "Try it" }));
  expect(parse(read(FILE)).members.map(({ use_when }) => use_when)).toEqual([undefined, "refunds", "parcels"]);
  expect(read("tests/support.yaml")).toContain("route: [coordinator, money]");
});

test("UI9: what is in use is not removed, a removal is undone, and a step is given to named people", async () => {
  const flow = {
    members: [{ alias: "desk", agent: "front-desk" }],
    orchestration: {
      mode: "workflow",
      steps: [
        { id: "draft", member: "desk" },
        { id: "ok", approve: "Send it?", depends_on: ["draft"] },
      ],
    },
  };
  const { dir, page, read } = await openProject("/agents/billing", {
    "dept.yaml": { model: "scripted/demo", people: { maria: { groups: ["finance"] } } },
    "departments/flow.yaml": flow,
  });
  const dialog = page.getByRole("dialog");
  await button(page, "Remove").click();
  await dialog.getByText("has it as a member").waitFor();
  expect(await button(dialog, "Remove").isDisabled()).toBe(true);
  await dialog.getByRole("link", { name: "support" }).click();
  await button(page, "Remove the department").click();
  await dialog.getByText("tests/support.yaml").waitFor();
  await expectSound(page, "remove");
  await button(dialog, "Remove").click();
  await button(page, "Bring back support").waitFor();
  expect(existsSync(join(dir, "departments/support.yaml"))).toBe(false);
  await expectSound(page, "removed");
  await button(page, "Bring back support").click();
  await page.locator(".box").first().waitFor();
  expect(read("departments/support.yaml")).toBe(readFileSync("templates/support/departments/support.yaml", "utf8"));

  await page.goto(new URL("/departments/flow?step=ok", page.url()).href);
  await field(page, "finance").check();
  await field(page, "They may decide their own runs").check();
  await button(page, "Review and save").click();
  await save(page);
  expect(parse(read("departments/flow.yaml")).orchestration.steps[1]).toMatchObject({ by: ["finance"], self: true });
});
