import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { deliver, HOOK_SECRET } from "../../rig/webhooks.ts";
import { expectSound, openPage } from "./browser.ts";

const IN_BERLIN = { timezoneId: "Europe/Berlin" };

const press = (within, name) => within.getByRole("button", { name, exact: true }).press("Enter");
const listHistory = (page) => page.getByRole("list", { name: "History" }).getByRole("listitem");

async function create(page, name, kind) {
  await press(page, "New trigger");
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Starts").selectOption(kind);
  await press(page, "Continue");
  await page.getByLabel("What to ask").waitFor();
}

async function save(page) {
  await press(page, "Review and save");
  await page.getByRole("dialog").getByRole("button", { name: "Save", exact: true }).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await page.getByRole("link", { name: "Overview" }).click();
}

test("a schedule is made from simple choices, read in another zone, run by hand, paused and removed", async () => {
  const rig = await setUp({ replies: { desk: "Scripted: nothing is amiss." } });
  const server = await startServer(rig);
  const page = await openPage(server, "/triggers", IN_BERLIN);
  const file = join(rig.dir, "triggers/weekly-report.yaml");
  await create(page, "Weekly report", "schedule");
  await page.getByLabel("What to ask").fill("List last week's refunds.");

  await page.getByLabel("Repeats").selectOption("cron");
  await page.getByLabel("Cron", { exact: true }).fill("0 8 30 2 *");
  await page.getByText("This gives no times yet.").waitFor();
  await page.getByLabel("Repeats").selectOption("week");
  await page.getByRole("checkbox", { name: "Mon" }).uncheck();
  await page.getByText("Choose at least one day.").waitFor();
  await page.getByRole("checkbox", { name: "Fri" }).check();
  await page.getByLabel("At", { exact: true }).fill("17:30");
  await page.getByText("Every Friday at 17:30, Berlin time.").waitFor();
  const previewed = await page.getByRole("list", { name: "Next times" }).innerText();
  expect(previewed).toMatch(/^(Fri \d+ \w+( \d+)?, 17:30\s+in [^·]+?){3}$/);
  await expectSound(page, "trigger-form");
  await save(page);
  expect(parse(readFileSync(file, "utf8"))).toEqual({
    run: "desk",
    schedule: "30 17 * * FRI",
    timezone: "Europe/Berlin",
    prompt: "List last week's refunds.",
  });

  await press(page, "Run now");
  await listHistory(page).getByRole("link").waitFor();
  await press(page, "Pause");
  await page.getByText("Paused by the server's admin.").waitFor();
  expect(await page.locator(":focus").innerText()).toBe("Resume");
  await page.getByRole("button", { name: "Resume" }).dblclick({ delay: 0 });
  await page.getByText("weekly-report is no longer paused.").waitFor();
  expect(await listHistory(page).count()).toBe(1);

  const token = await server.tokenFor("viewer");
  const viewer = await openPage(server, "/triggers/weekly-report", { token, timezoneId: "Europe/London" });
  expect(await viewer.getByRole("list", { name: "Next times" }).innerText()).toMatch(/17:30\s+in .*16:30 your time/);
  expect(await viewer.getByRole("main").getByRole("button").count()).toBe(0);
  await expectSound(viewer, "trigger");
  await listHistory(viewer).getByRole("link").click();
  await viewer.getByText("Scripted: nothing is amiss.").first().waitFor();

  await page.getByRole("link", { name: "Edit" }).click();
  await press(page, "Remove");
  await page
    .getByRole("dialog")
    .getByRole("button", { name: /^Remove/ })
    .click();
  await page.getByRole("heading", { name: "Nothing starts by itself yet" }).waitFor();
  expect(existsSync(file)).toBe(false);
});

test("a webhook is made, given its secret and delivered to, and its history says why a delivery started no run", async () => {
  const files = {
    "triggers/monday.yaml": { run: "desk", schedule: "0 8 * * MON", timezone: "Asia/Tokyo", prompt: "Report." },
    "triggers/broken.yaml": { run: "nobody", schedule: "0 8 * * MON", prompt: "Report." },
    "triggers/staff.yaml": { run: "desk", chat: { channel: "office" } },
  };
  const rig = await setUp({ replies: { desk: "Noted." }, files });
  const office = {
    type: "slack",
    bot_token_env: "BOT",
    signing_secret_env: "SIGNING",
    api_url: `http://${rig.tools.host}/`,
  };
  rig.redefine({ project: { channels: { office } } });
  const server = await startServer(rig);
  const page = await openPage(server, "/triggers", IN_BERLIN);
  await create(page, "Ticket", "webhook");
  await page.getByText("Conditions, input and vars").click();
  await page.getByLabel("Condition", { exact: true }).fill('body.action == "opened"');
  await press(page, "Add a var");
  await page.getByLabel("Name of var 1").fill("customer_id");
  await page.getByLabel("Value of var 1").fill("body.user");
  await expectSound(page, "trigger-webhook-form");
  await save(page);

  await page.getByText("Needs its secret").waitFor();
  await press(page, "Set TICKET_HOOK_SECRET");
  await page.getByRole("dialog").locator("input").first().fill(HOOK_SECRET);
  await page.keyboard.press("Enter");
  await page.getByText("Needs its secret").waitFor({ state: "detached" });
  expect(await page.getByRole("figure").locator("code").innerText()).toBe(`${server.url}/hooks/ticket`);
  const statuses = [];
  for (const body of [{ action: "closed" }, { action: "opened" }, { action: "opened", user: "ann" }])
    statuses.push((await deliver(server, "ticket", body)).status);
  expect(statuses).toEqual([200, 422, 202]);

  await press(page, "Run now");
  await page.getByLabel("Body").fill('{"action": "opened", "user": "bob"}');
  await press(page, "Start the run");
  await listHistory(page).nth(3).waitFor();
  expect(await listHistory(page).allInnerTexts()).toEqual([
    expect.stringMatching(/By hand\. See the run$/),
    expect.stringMatching(/See the run$/),
    expect.stringMatching(/Refused\s+The var customer_id has no value/),
    expect.stringMatching(/Ignored\s+It did not meet the trigger's condition\.$/),
  ]);
  await expectSound(page, "trigger-webhook");

  await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name: "Triggers" }).click();
  const cards = page.getByRole("list", { name: "Triggers" }).getByRole("listitem");
  await cards.nth(3).waitFor();
  expect(await cards.allInnerTexts()).toEqual([
    expect.stringContaining("Has errors"),
    expect.stringMatching(/Every Monday at 08:00, Tokyo time\.\s+Next\s+in .* your time/),
    expect.stringMatching(/Cannot start.*in Slack, through office/s),
    expect.stringContaining("Each webhook from GitHub or Gitea."),
  ]);
  await expectSound(page, "triggers");
});
