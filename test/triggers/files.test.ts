import { expect, test } from "vitest";
import { loadCatalog } from "../../src/definitions/load.ts";
import { buildTriggerRequest } from "../../src/engine/trigger-request.ts";
import { KITS } from "../../src/kits/index.ts";
import { openFolder, runTests } from "../../src/service/folder.ts";
import { makeFolder, setUp } from "../rig/project.ts";

const HOOK = { run: "desk", webhook: { verify: "github", secret_env: "HOOK_SECRET" } };
const WEEKLY = { run: "desk", schedule: "0 8 * * MON", timezone: "Europe/Berlin", prompt: "Report." };
const TICKET = {
  ...HOOK,
  when: 'body.action == "opened"',
  context: '"issue-" + string(body.issue.number)',
  vars: { customer_id: "body.sender.id" },
  input: "body.issue.body",
};
const OPENED = { action: "opened", issue: { number: 7, body: "It broke." }, sender: { id: 42 } };

test.each([
  [{ ...WEEKLY, run: "dsek" }, 'There is no agent or department "dsek".'],
  [{ run: "desk", prompt: "Go." }, "Nothing sets this trigger off."],
  [{ ...WEEKLY, ...HOOK }, "It has both schedule and webhook."],
  [{ ...WEEKLY, prompt: undefined }, "A schedule brings no request of its own."],
  [{ ...WEEKLY, schedule: "0 8 * *" }, "The schedule is not valid"],
  [{ ...WEEKLY, schedule: "“0 8 * * MON”" }, "curly quotes"],
  [{ ...WEEKLY, schedule: "08:00" }, "a time of day"],
  [{ ...WEEKLY, schedule: "0 25 * * *" }, "hour"],
  [{ ...WEEKLY, schedule: "0 8 30 2 *" }, "This schedule never comes."],
  [{ ...WEEKLY, timezone: "CET" }, "is not a time zone."],
  [{ ...WEEKLY, input: "trigger.last" }, 'trigger has no field "last"'],
  [{ ...WEEKLY, input: "body.text" }, '"body" is not known here'],
  [{ ...HOOK, overlap: "skip" }, '"overlap" is only for a schedule.'],
  [{ ...HOOK, when: '"yes"' }, "it does not give true or false"],
  [{ ...HOOK, shedule: "x" }, 'Unknown key "shedule".'],
])("a trigger's file is refused with its cause: %j", async (trigger, cause) => {
  const files = { "agents/desk.yaml": { description: "Helps", system_prompt: "Help." }, "triggers/t.yaml": trigger };
  const catalog = await loadCatalog({ dir: makeFolder(files), env: {}, kits: KITS });
  expect(catalog.problems).toMatchObject([{ file: "triggers/t.yaml", message: expect.stringContaining(cause) }]);
  expect(catalog.triggers.size).toBe(0);
});

test.each([
  ["*/5 * * * *", [{ severity: "error", remedy: "Put the value in quotes." }]],
  ["@daily", [{ severity: "error", remedy: "Put the value in quotes." }]],
  ['"* 8 * * MON"', [{ severity: "warning", message: "This fires in every minute of its hour." }]],
  ['"0/15 * * * *"', []],
  ["0\u00a08 * * mon-fri", []],
])("the schedule %s is read, or its mistake is named", async (typed, problems) => {
  const files = {
    "agents/desk.yaml": { system_prompt: "Help." },
    "triggers/t.yaml": `run: desk\nprompt: Go.\nschedule: ${typed}\n`,
  };
  expect((await loadCatalog({ dir: makeFolder(files), env: {}, kits: KITS })).problems).toMatchObject(problems);
});

test("an event becomes a request, in which a number is exact text and a missing id is never a name", async () => {
  const build = (trigger, body) => buildTriggerRequest(trigger, { at: 0, variables: { body }, input: body });
  expect(await build(TICKET, OPENED)).toEqual({ input: "It broke.", context: "issue-7", vars: { customer_id: "42" } });
  expect(await build(TICKET, { ...OPENED, action: "closed" })).toBeUndefined();
  expect(await build(TICKET, { zen: "A ping has no action." })).toBeUndefined();
  await expect(build(TICKET, { ...OPENED, sender: {} })).rejects.toThrow("vars.customer_id has no value");
  await expect(build(TICKET, { ...OPENED, issue: { body: "Hi" } })).rejects.toThrow("context");
  expect((await build({ prompt: "Triage." }, { a: 1 })).input).toMatch(
    /^Triage\.\n\n<input>\n\{\s*"a": ?1\s*\}\n<\/input>$/,
  );
  expect((await build({ context: "body.subject" }, { subject: "Two words" })).context).toMatch(/^[\da-f]{64}$/);
});

test("the check gives each trigger's worst cost a day, and names a var that it lacks", async () => {
  const files = {
    "triggers/weekly.yaml": WEEKLY,
    "triggers/twice.yaml": { ...WEEKLY, schedule: "0 8,20 * * *" },
    "triggers/often.yaml": { ...WEEKLY, schedule: "* * * * *" },
    "triggers/hook.yaml": { ...HOOK, max_daily_usd: 3 },
    "triggers/bare.yaml": { ...WEEKLY, run: "billing" },
  };
  const agents = { desk: {}, billing: { system_prompt: "Serve {vars.customer_id}." } };
  const folder = await openFolder((await setUp({ agents, files })).dir, () => {}, { HOOK_SECRET: "0123456789abcdef" });
  const { teams, problems } = await folder.check().finally(() => folder.close());
  const { triggers } = teams.find(({ name }) => name === "desk");
  const costs = Object.fromEntries(triggers.map(({ name, most_cost_per_day }) => [name, most_cost_per_day.usd]));
  expect(costs).toEqual({ weekly: 5, twice: 10, often: 20, hook: 3 });
  expect(problems).toMatchObject([{ file: "triggers/bare.yaml", message: "billing needs a value for customer_id." }]);
});

test("a test of a trigger makes its request from a payload, which is outside text", async () => {
  const replies = { desk: [{ calls: [{ tool: "reply", arguments: {} }] }, "Sent."] };
  const tests = [
    { name: "waits", payload: OPENED, replies, expect: { status: "waiting", cel: 'input == "It broke."' } },
    { name: "ignores", payload: { action: "closed" }, ignored: true },
    { name: "should have ignored", payload: OPENED, ignored: true },
    { name: "should have run", payload: { action: "closed" }, replies },
  ];
  const weekly = {
    name: "week",
    now: "2027-01-11T08:00:00+01:00",
    replies: { desk: ["Done."] },
    expect: { cel: 'input.startsWith("2027-01-04T07")' },
  };
  const files = {
    "triggers/ticket.yaml": TICKET,
    "triggers/weekly.yaml": { ...WEEKLY, prompt: undefined, input: "string(trigger.previous)" },
    "tests/ticket.yaml": { trigger: "ticket", tools: { reply: "Done." }, tests },
    "tests/weekly.yaml": { trigger: "weekly", tests: [weekly] },
  };
  const agents = ({ url }) => ({
    desk: { tools: [{ name: "reply", description: "Replies", action: { type: "http", method: "POST", url } }] },
  });
  const results = [];
  for await (const { name, failures } of runTests((await setUp({ agents, files })).dir, [])) {
    results.push([name, ...failures.map(({ check }) => check)]);
  }
  expect(results).toEqual([
    ["waits"],
    ["ignores"],
    ["should have ignored", "ignored"],
    ["should have run", "ignored"],
    ["week"],
  ]);
});

test("the command lists, fires, pauses and resumes, and a run that it fired can be recorded", async () => {
  const files = {
    "triggers/weekly.yaml": WEEKLY,
    "triggers/ticket.yaml": TICKET,
    "opened.json": JSON.stringify(OPENED),
  };
  const { cli, dir, model } = await setUp({ replies: { desk: ["Done."] }, files });
  expect((await cli("triggers", "pause", "ticket")).stdout).toBe("Paused ticket.\n");
  const fire = () => cli("triggers", "fire", "ticket", "--payload", `${dir}/opened.json`, "--key", "k", "--json");
  const { json: run } = await fire();
  expect(run).toMatchObject({ status: "completed", output: "Done.", context_id: "trigger:ticket/desk/issue-7" });
  const [again, listed, misspelt, recorded] = await Promise.all([
    fire(),
    cli("triggers"),
    cli("triggers", "resume", "weakly"),
    cli("test", "--from", run.run_id),
  ]);
  expect([again.json.run_id, model.requests.length, recorded.code]).toEqual([run.run_id, 1, 0]);
  expect(listed.stdout).toMatch(/ticket +desk +POST \/hooks\/ticket \(github\) +paused by operator.* started run_/);
  expect(listed.stdout).toMatch(/weekly +desk +0 8 \* \* MON \(Europe\/Berlin\) +Mon \d{4}-\d\d-\d\d 08:00:00/);
  expect(misspelt.stderr).toContain('"weekly"');
});
