import { expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { hub, setUp } from "../rig/project.ts";
import { gate, until } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";
import { askingAgent, doubtfulTeam, echoAgent, refundTeam } from "./teams.ts";
import { inTerminal, KEY } from "./terminal.ts";

const { down, up, enter } = KEY;
const APPROVAL = "Make this call?";
const RUN = ["run", "team", "Go"];

test("an approval shows the exact request, and the run goes on once it is given", async () => {
  const rig = await refundTeam({ args: { amount: 40, to: "a\\b\u200b\u202e" } });
  const terminal = inTerminal(rig.dir, RUN);
  await terminal.sees("● Decide later");
  expect(terminal.screen()).toContain(`Request: POST ${rig.tools.url}/refund`);
  expect(terminal.screen()).toContain(String.raw`Body: {"amount":40,"to":"a\\b\u200b\u202e"}`);
  expect(rig.tools.requests).toEqual([]);
  terminal.type(down, enter);

  expect(await terminal.done).toBe(0);
  expect(rig.tools.requests).toHaveLength(1);
  expect(terminal.screen()).toMatch(/boss > billing wants to call refund[\s\S]*→ calls refund[\s\S]*All settled/);
  expect(terminal.hidesCursor()).toBe(false);
});

test("a denial passes its reason to the model", async () => {
  const rig = await refundTeam();
  const terminal = inTerminal(rig.dir, RUN);
  await terminal.answer(APPROVAL, down, down, enter);
  await terminal.answer("Why not?", "Too late", enter);

  expect(await terminal.done).toBe(0);
  expect(rig.tools.requests).toEqual([]);
  expect(rig.model.callsOf("billing")[1].results[0]).toContain("Their reason: Too late");
});

test.each([
  ["Enter alone", enter],
  ["Escape", KEY.escape],
  ["Ctrl-D", KEY.ctrlD],
  ["letters and Enter", `yj${enter}`],
])("%s leaves an approval for later, and exits 3", async (_name, keys) => {
  const rig = await refundTeam();
  const terminal = inTerminal(rig.dir, RUN);
  await terminal.answer(APPROVAL, keys);

  expect(await terminal.done).toBe(3);
  expect(terminal.screen()).toMatch(/dept approve p_\w+/);
  expect(terminal.hidesCursor()).toBe(false);
  expect(rig.tools.requests).toEqual([]);
});

test("keys typed before the prompt approve nothing, and `resume` asks again without repeating the past", async () => {
  const rig = await refundTeam();
  const first = inTerminal(rig.dir, RUN);
  first.type(down, enter, down, enter);
  await first.answer(APPROVAL, enter);
  expect(await first.done).toBe(3);
  expect(rig.tools.requests).toEqual([]);

  const second = inTerminal(rig.dir, ["resume", /run_\w+/.exec(first.screen())[0]]);
  await second.answer(APPROVAL, down, enter);
  expect(await second.done).toBe(0);
  expect(second.screen()).not.toContain("brief:");
  expect(second.screen()).toMatch(/✓ boss +\$0\.000040\n└─ ✓ billing +\$0\.000040/);
});

test("Ctrl-C at a prompt cancels the run and restores the cursor", async () => {
  const rig = await refundTeam();
  const terminal = inTerminal(rig.dir, RUN);
  await terminal.answer(APPROVAL, down, KEY.ctrlC);

  expect(await terminal.done).toBe(130);
  expect(terminal.hidesCursor()).toBe(false);
  expect(await (await rig.open()).runs()).toMatchObject([{ status: "canceled" }]);
  expect(rig.tools.requests).toEqual([]);
});

test("SIGTERM at a prompt leaves the run waiting", async () => {
  const rig = await refundTeam();
  const terminal = inTerminal(rig.dir, RUN);
  await terminal.sees(APPROVAL);
  terminal.child.kill("SIGTERM");

  expect(await terminal.done).toBe(3);
  expect(terminal.hidesCursor()).toBe(false);
  expect(await (await rig.open()).pending()).toHaveLength(1);
});

test("a decision made elsewhere dismisses the prompt, and the run is followed to its end", async () => {
  const rig = await refundTeam();
  const terminal = inTerminal(rig.dir, RUN);
  await terminal.sees(APPROVAL);
  const dept = await rig.open();
  await dept.approve((await dept.pending())[0].id);

  expect(await terminal.done).toBe(0);
  expect(terminal.screen()).toMatch(/was settled elsewhere[\s\S]*All settled/);
  expect(rig.tools.requests).toHaveLength(1);
});

test("an expiry dismisses the prompt, and the model is told", async () => {
  const rig = await refundTeam({ refund: { approval: { expires_secs: 1 } } });
  const terminal = inTerminal(rig.dir, RUN);

  expect(await terminal.done).toBe(0);
  expect(terminal.screen()).toMatch(/Told: The approval expired[\s\S]*All settled/);
  expect(terminal.hidesCursor()).toBe(false);
  expect(rig.tools.requests).toEqual([]);
});

test("approvals are asked one by one while a sibling works on, and its words wait for the screen", async () => {
  const finish = gate();
  const rig = await setUp({
    team: hub(["boss", "billing", "slow"]),
    agents: ({ tool }) => ({ billing: { tools: [tool("refund", GATED)] } }),
    replies: {
      boss: [{ calls: [delegate("billing"), delegate("slow")] }, "Done"],
      billing: [{ calls: [call("refund", { amount: 1 }), call("refund", { amount: 2 })] }, "Both seen"],
      slow: () => finish.then(() => "Said meanwhile"),
    },
  });
  const terminal = inTerminal(rig.dir, RUN);
  await terminal.sees(APPROVAL);
  finish.open();
  await until(() => rig.model.callsOf("slow")[0]?.closed);
  expect(terminal.screen()).not.toContain("Said meanwhile");
  terminal.type(enter);
  await terminal.sees(/Body: .*Body: .*◆ {2}Make this call/s);
  terminal.type(down, enter);

  expect(await terminal.done).toBe(3);
  const [, [, secondBody]] = terminal.screen().matchAll(/Body: (.*)/g);
  expect(rig.tools.requests.map(({ raw }) => raw)).toEqual([secondBody]);
  expect(terminal.screen()).toContain("Said meanwhile");
});

test("a question is answered in place", async () => {
  const terminal = inTerminal((await askingAgent()).dir, ["run", "solo", "Go"]);
  await terminal.answer("Your answer", "1042", enter);
  expect(await terminal.done).toBe(0);
  expect(terminal.screen()).toMatch(/solo asks: "Which order\?"[\s\S]*Told: 1042/);
});

test("an unknown outcome is resolved in place", async () => {
  const rig = await doubtfulTeam();
  const terminal = inTerminal(rig.dir, RUN);
  await terminal.answer("What became of it?", down, enter);

  expect(await terminal.done).toBe(0);
  expect(rig.model.callsOf("billing")[1].results[0]).toContain("confirmed that this was done");
  expect(rig.tools.requests).toHaveLength(1);
});

test("with a screen but no keyboard, nothing is asked", async () => {
  const terminal = inTerminal((await refundTeam()).dir, RUN, { keyboard: false });
  expect(await terminal.done).toBe(3);
  expect(terminal.screen()).toMatch(/◆ boss.*\n└─ ◆ billing.*waits for a person: refund/);
  expect(terminal.screen()).not.toContain(APPROVAL);
});

test("with no prompt, messages share one context, with history and pasted lines", async () => {
  const rig = await echoAgent();
  const terminal = inTerminal(rig.dir, ["run", "solo"]);
  const say = async (runs, ...keys) => {
    await until(() => terminal.screen().endsWith("›") && terminal.screen().split(": completed").length === runs + 1);
    terminal.type(...keys);
  };
  await say(0, "one", enter, "two", enter);
  await say(1, "three", enter);
  await say(2, up, enter);
  await say(3, KEY.ctrlD);

  expect(await terminal.done).toBe(0);
  const sent = rig.model.requests.at(-1).body.messages.filter(({ role }) => role === "user");
  expect(sent.map(({ content }) => content)).toEqual(["one\ntwo", "three", "three"]);
  const [context, another] = new Set((await (await rig.open()).runs()).map(({ context_id }) => context_id));
  expect(another).toBeUndefined();
  expect(terminal.screen()).toContain(`--context ${context}`);
});

test.each([
  ["Ctrl-C", `half a line${KEY.ctrlC}`, 130],
  ["/exit", `/exit${enter}`, 0],
])("%s leaves a conversation without a run", async (_name, keys, code) => {
  const rig = await echoAgent();
  const terminal = inTerminal(rig.dir, ["run", "solo"]);
  await terminal.sees("›");
  terminal.type(keys);
  expect(await terminal.done).toBe(code);
  expect(rig.model.requests).toEqual([]);
});

test("a conversation that could not run is refused before anyone types", async () => {
  const { dir } = await echoAgent({ agents: { solo: { system_prompt: "You are solo. Serve {vars.customer}." } } });
  const wrongName = inTerminal(dir, ["run", "sole"]);
  const lacking = inTerminal(dir, ["run", "solo", "--model", "openai/gpt-5-mini"]);

  expect([await wrongName.done, await lacking.done]).toEqual([2, 2]);
  expect(wrongName.screen()).toContain("solo");
  expect(lacking.screen()).toMatch(/OPENAI_API_KEY[\s\S]*--var customer=/);
});
