import { realpathSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { hub } from "../rig/project.ts";
import { changeStore } from "../rig/store.ts";
import { setUpCoder } from "./coding-rig.ts";

const DONE = { say: "Done." };
const KEY = "key-of-the-coder-123";
const WITH_KEY = { env: { CODER_KEY: KEY, OTHER: "other" }, program: { env: { API_KEY: { from: "CODER_KEY" } } } };
const NEWER = {
  jsonrpc: "2.0",
  method: "session/update",
  params: { sessionId: "s", update: { sessionUpdate: "new" } },
};
const unasked = (line) => ({ call: { append: line, asks: false } });

describe("a turn", () => {
  test("streams live, and its calls, answer, stop reason, cost and usage are on record", async () => {
    const end = { stopReason: "end_turn", usage: { inputTokens: 30, outputTokens: 4, totalTokens: 34 } };
    const turn = [{ cost: 0.1 }, { think: "Hm." }, { say: "Looking." }, { until: "seen" }, unasked("one"), DONE];
    const rig = await setUpCoder([[...turn, { cost: 0.25 }, { end }]]);
    const run = await (await rig.open()).run("coder", "/logout");
    const events = [];
    for await (const event of run.events()) {
      events.push(event);
      if (event.text === "Looking.") rig.release("seen");
    }
    expect(await run.result()).toMatchObject({
      status: "completed",
      output: "Done.",
      cost_usd: 0.25,
      usage: { input_tokens: 30, output_tokens: 4, unpriced: false },
      actions: [{ tool: "edit", write: true, outcome: "succeeded", arguments: { paths: ["notes.txt"] } }],
    });
    expect(events.find(({ type }) => type === "reasoning.delta").text).toBe("Hm.");
    expect(events.find(({ type }) => type === "coding.stopped").stop_reason).toBe("end_turn");
    expect(rig.prompts()).toEqual([
      expect.stringMatching(/^## Instructions\n\nYou are coder\.\n\nToday is .+\n\n## Task\n\n\/logout$/),
    ]);
    expect(rig.all("cwd")[0]).toContain(`${realpathSync(rig.dir)}/.dept/workspaces/`);
    await rig.allEnded();
  });

  test("with no reported cost is charged an assumed one for the turn, however many calls it makes and whatever else it prints", async () => {
    const rig = await setUpCoder([
      [{ print: `Loading...\n${JSON.stringify(NEWER)}\n` }, ...Array(30).fill(unasked("one")), DONE],
    ]);
    const { result } = await rig.run();
    expect(result).toMatchObject({ status: "completed", cost_usd: 0.5, assumed_usd: 0.5 });
    expect(result.actions).toHaveLength(30);
  });

  test.each([
    [{ end: { stopReason: "refusal" } }, "failed", "coding_refusal", null],
    [{ end: { stopReason: "max_tokens" } }, "stopped", "coding_max_tokens", "Half"],
    [{ end: { stopReason: "max_turn_requests" } }, "stopped", "coding_max_turn_requests", "Half"],
    [{ end: { stopReason: "cancelled" } }, "failed", "coding_cancelled", null],
    [{ end: {} }, "failed", "coding_error", null],
    [{ error: { code: 429, message: "Slow down" } }, "failed", "coding_error", null],
    [{ sayTimes: ["x", 2 ** 20] }, "failed", "coding_output", null],
    [{ cost: 6 }, "stopped", "max_budget_usd", "Half"],
  ])("that ends with %j is %s as %s, and a retry goes on from it", async (step, status, code, output) => {
    const rig = await setUpCoder([[unasked("one"), { say: "Half" }, step], [DONE]]);
    const { dept, run, result } = await rig.run();
    expect(result).toMatchObject({ status, reason: { code }, output });
    await rig.allEnded();
    const again = status === "failed" ? dept.retry(run.id) : dept.resume(run.id, { limits: { max_budget_usd: 9 } });
    expect(await (await again).result()).toMatchObject({ status: "completed", output: "Done." });
    expect(rig.prompts()[1]).toMatch(/You called edit .*: done/);
  });
});

describe("the manifest", () => {
  test("output rails hold across chunks, hide its thoughts, and end its program when they block", async () => {
    const turn = [{ think: "private" }, { say: "Mail ann@exam" }, { say: "ple.com. It is top " }, { say: "secret" }];
    const guardrails = { output: { redact_pii: true, deny: ["top secret"] } };
    const rig = await setUpCoder([[...turn, { say: " indeed." }, { until: "never" }]], { coder: { guardrails } });
    const { result, events } = await rig.run();
    expect(result).toMatchObject({ status: "failed", reason: { code: "guardrail" } });
    expect(JSON.stringify(events)).not.toMatch(/ann@|top secret|private/);
    await rig.allEnded();
  });

  test("an answer that breaks output_schema is sent back to the same session", async () => {
    const output_schema = { type: "object", required: ["ok"] };
    const rig = await setUpCoder([[DONE], [{ say: '{"ok": true}' }]], { coder: { output_schema } });
    expect((await rig.run()).result.output).toEqual({ ok: true });
    expect(rig.prompts()).toEqual([expect.stringContaining('"required":["ok"]'), expect.stringContaining("not JSON")]);
    expect(rig.pids()).toHaveLength(1);
  });

  test("its program sees its own variables alone, and their values are masked", async () => {
    const rig = await setUpCoder([[unasked(KEY), { say: KEY.slice(0, 9) }, { say: KEY.slice(9) }]], WITH_KEY);
    const { result, events } = await rig.run();
    expect(result.output).toBe("[secret]");
    expect(JSON.stringify(events)).not.toContain(KEY.slice(0, 9));
    expect(rig.environment().API_KEY).toBe(KEY);
    expect(Object.keys(rig.environment()).filter((name) => /CODER_KEY|OTHER|VITEST/.test(name))).toEqual([]);
  });

  test("a relative folder in its PATH is the project's, and never one that it can write in its workspace", async () => {
    const rig = await setUpCoder([[DONE]], { program: { env: { PATH: "node_modules/.bin::/usr/bin" } } });
    await rig.run();
    expect(rig.environment().PATH).toBe(`${rig.dir}/node_modules/.bin:${rig.dir}:/usr/bin`);
  });

  test("dept check refuses keys that cannot apply and a program that is not declared", async () => {
    const coder = { coding_agent: "scriptd", model: "lab/small", ask_user: true, terminal: {} };
    const { code, stdout, stderr } = await (await setUpCoder([], { coder })).cli("check");
    expect(code).toBe(2);
    for (const key of ["model", "ask_user", "terminal"])
      expect(stdout + stderr).toContain(`A coding agent has no "${key}"`);
    expect(stdout + stderr).toContain('Did you mean "scripted"?');
  });

  test("dept check says what is not bounded, and starts nothing", async () => {
    const rig = await setUpCoder([]);
    expect((await rig.cli("check", "coder", "--json")).stdout).toContain("not bounded by Dept in what it spends");
    expect(rig.pids()).toEqual([]);
  });
});

describe("a conversation", () => {
  test.each([
    ["loads its session", { capabilities: { loadSession: true } }, false],
    ["is retold to an agent that loads none", {}, true],
    ["is retold to an agent that has lost it", { capabilities: { loadSession: true }, forgets: true }, true],
  ])("that goes on %s", async (_, script, isRetold) => {
    const turns = [
      [{ cost: 1 }, { say: "It is blue." }],
      [{ cost: isRetold ? 0.5 : 1.5 }, DONE],
    ];
    const rig = await setUpCoder(turns, { script });
    await rig.run("Pick a colour", { context: "one" });
    const { result } = await rig.run("Paint it", { context: "one" });
    expect(result).toMatchObject({ output: "Done.", cost_usd: 0.5, actions: [] });
    expect(/Pick a colour.*It is blue.*Paint it/s.test(rig.prompts()[1])).toBe(isRetold);
    expect(new Set(rig.all("cwd")).size).toBe(1);
  });

  test("is charged only for each new turn, when the first runs of its session are no longer read", async () => {
    const turns = [1, 1.5, 1.75].map((cost) => [{ cost }, DONE]);
    const rig = await setUpCoder(turns, { script: { capabilities: { loadSession: true } } });
    await rig.run("One", { context: "one" });
    await changeStore(rig, "UPDATE runs SET changed_at = 0");
    await rig.run("Two", { context: "one" });
    expect((await rig.cli("prune", "--older-than", "30d", "--json")).json.runs).toBe(1);
    expect((await rig.run("Three", { context: "one" })).result.cost_usd).toBe(0.25);
  });

  test("a person's note is given when the turn ends", async () => {
    const rig = await setUpCoder([[{ until: "noted" }, { say: "In red." }], [{ say: "In blue." }]]);
    const dept = await rig.open();
    const run = await dept.run("coder", "Paint it");
    await rig.isWaiting();
    await dept.note(run.id, "coder", "Make it blue");
    for await (const { type } of run.events()) if (type === "task.noted") rig.release("noted");
    expect((await run.result()).output).toBe("In blue.");
    expect(rig.prompts()[1]).toBe("## Message\n\nA note from the user: Make it blue");
  });

  test("attachments go in its prompt, through the input rails", async () => {
    const script = { capabilities: { promptCapabilities: { image: true } } };
    const rig = await setUpCoder([[DONE]], { script, coder: { guardrails: { input: { redact_pii: true } } } });
    const files = [
      { name: "bug.txt", media_type: "text/plain", data: Buffer.from("Found by ann@example.com") },
      { name: "shot.png", media_type: "image/png", data: Buffer.from("pixels") },
      { name: "dump.zip", media_type: "application/zip", data: Buffer.from("PK") },
    ];
    await rig.run("Fix it", { files });
    expect(rig.prompts()[0]).toMatch(/"bug.txt"\s+Found by [^@]*"dump.zip"\s+It could not be given[^@]*$/);
    expect(rig.sent("session/prompt")[0].prompt).toContainEqual({
      type: "image",
      mimeType: "image/png",
      data: "cGl4ZWxz",
    });
  });

  test("a hub delegates to it, and is told its answer", async () => {
    const replies = { lead: [delegate("coder", "Fix it"), "Fixed."] };
    const turn = [{ say: "Well. <final_answer>It was a typo.</final_answer>" }];
    const rig = await setUpCoder([turn], { replies, team: hub(["lead", "coder"]) });
    const { result, events } = await rig.run();
    expect(result).toMatchObject({ status: "completed", degraded: false });
    expect(events.find(({ type }) => type === "tool.ended").result.text).toMatch(/coder: completed.*\nIt was a typo.$/);
  });
});

describe("its end", () => {
  const HANGS = [{ child: true }, { say: "Half" }, { until: "never" }];

  test.each([false, true])("a cancel ends it and its children (ignoring the cancel: %s)", async (ignoresCancel) => {
    const rig = await setUpCoder([HANGS], { script: { ignoresCancel } });
    const dept = await rig.open();
    const run = await dept.run("coder", "Go");
    for await (const { text } of run.events()) if (text === "Half") await dept.cancel(run.id);
    expect(await run.result()).toMatchObject({ status: "canceled", output: "Half" });
    expect(rig.sent("session/cancel")).toHaveLength(1);
    await rig.allEnded();
  });

  test("timeout_secs stops it", async () => {
    const rig = await setUpCoder([HANGS]);
    const { result } = await rig.run("Go", { limits: { timeout_secs: 1 } });
    expect(result).toMatchObject({ status: "stopped", reason: { code: "timeout_secs" } });
    await rig.allEnded();
  });

  test.each([
    [{ program: { command: "no-such-coding-agent" } }, /status 127.*no-such-coding-agent/],
    [{ program: { start_timeout_secs: 0.5 }, script: { start: [{ until: "never" }] } }, /raise start_timeout_secs/],
    [{ script: { start: [{ end: { protocolVersion: 9 } }] } }, /does not speak version 1/],
    [{ script: { start: [{ error: { code: -32000, message: "No key" } }] } }, /No key \(give it its key/],
    [{ ...WITH_KEY, script: { start: [{ crash: `Bad key ${KEY}` }] } }, /status 7.*stderr: Bad key \[secret\]$/],
  ])("a program that does not start fails plainly: %j", async (options, cause) => {
    const rig = await setUpCoder([], options);
    const { result } = await rig.run();
    expect(result).toMatchObject({ status: "failed", reason: { message: expect.stringMatching(cause) } });
    await rig.allEnded();
  });

  test.each([
    ["done", { status: "completed", output: expect.stringContaining("a person confirmed") }],
    ["failed", { status: "failed", reason: { code: "coding_confirmed_failed" } }],
    ["retry", { status: "completed", output: "Done." }],
  ])("a crash in a turn waits for a person, who may say %s", async (verdict, outcome) => {
    const crash = `${"noise ".repeat(1000)}Out of memory with ${KEY}`;
    const rig = await setUpCoder([[unasked("one"), { crash }], [DONE]], WITH_KEY);
    const { dept, result } = await rig.run();
    const [{ id, kind, rule, arguments: args }] = result.pending;
    expect([kind, args.done]).toEqual(["outcome_unknown", ["Edit notes.txt"]]);
    expect(rule).toMatch(/status 7.{900,1100}Out of memory with \[secret\]$/);
    expect(await (await dept.resolve(id, verdict)).result()).toMatchObject(outcome);
    expect(rig.prompts()).toHaveLength(verdict === "retry" ? 2 : 1);
  });

  test.each([
    [[{ sayTimes: ["x", 9 * 2 ** 20] }], "a message larger than 8 MiB"],
    [Array(19).fill({ blank: 7 * 2 ** 20 }), "more than 128 MiB"],
  ])("too much output ends it (%#)", async (steps, cause) => {
    const { result } = await (await setUpCoder([[...steps, { until: "never" }]])).run();
    expect(result.pending[0].rule).toContain(cause);
  });

  test("after kill -9 of Dept no process is left, and the turn is in doubt", async () => {
    const rig = await setUpCoder([HANGS], { script: { ignoresCancel: true } });
    const running = rig.start("run", "coder", "Go");
    await rig.isWaiting();
    await running.kill();
    await rig.allEnded();
    const [, id] = /Run (\S+)/.exec(running.output.stderr);
    const { pending } = await (await (await rig.open()).resume(id)).result();
    expect([pending[0].kind, rig.prompts().length]).toEqual(["outcome_unknown", 1]);
  });

  test.each([
    [false, "completed"],
    [true, "waiting"],
  ])("a run that is handed over is in doubt only if it ignores the cancel (%s)", async (ignoresCancel, status) => {
    const rig = await setUpCoder([HANGS, [DONE]], { script: { ignoresCancel } });
    const dept = await rig.open();
    const { id } = await dept.run("coder", "Go");
    await rig.isWaiting();
    await dept.close();
    await rig.allEnded();
    expect((await (await (await rig.open()).resume(id)).result()).status).toBe(status);
  });
});

test("a spawned coding agent is stopped by the budget of its spawner's subagents", async () => {
  const rig = await setUpCoder([[{ cost: 0.3 }, DONE]], {
    replies: { lead: [call("spawn_agent", { agent: "coder", goal: "Code" }), call("collect_agents"), "Over."] },
    agents: { lead: { sub_agents: { enabled: true, allowed_agents: ["coder"], max_budget_usd: 0.2 } } },
  });
  const { result } = await rig.run("Go", { name: "lead" });
  expect(result.tasks.find(({ member }) => member === "coder")).toMatchObject({
    status: "stopped",
    reason: { setting: "lead.sub_agents.max_budget_usd" },
  });
});
