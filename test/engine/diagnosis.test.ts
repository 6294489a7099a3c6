import { describe, expect, onTestFinished, test } from "vitest";
import { openWorker } from "../../src/engine/open.ts";
import { startRun } from "../../src/engine/start.ts";
import { diagnose } from "../../src/quality/diagnosis/diagnose.ts";
import { call, delegate } from "../rig/model-server.ts";
import { eventsOf, hub, membersOf, peers, pipeline, setUp } from "../rig/project.ts";
import { never, until } from "../rig/server.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";

// Every run is real, and every reply is scripted.

const BROKEN = { status: 400, error: "No such model" };
const LONG = "word ".repeat(4000).trim();
const together = (...calls) => ({ calls });
const hang = () => never;
const stored = (events) => events.filter(({ id }) => id !== undefined);
const journalOf = async (setup, options) => stored((await (await setUp(setup)).run("Go", options)).events);
const findingsOf = async (setup, options) => diagnose(await journalOf(setup, options)).findings;
const found = (kind, task, message, remedy = /\w/) => ({
  kind,
  task,
  member: expect.any(String),
  message: expect.stringMatching(message),
  remedy: expect.stringMatching(remedy),
});

/** Sets a real journal's clock by hand: it moves only at the events for which `secondsBefore` gives a number. */
function retimed(events, secondsBefore) {
  let at = 0;
  return events.map((event) => {
    at += 1000 * (secondsBefore(event) || 0);
    return { ...event, at };
  });
}

describe("the first failure", () => {
  const fatal = (alias) => ({ alias, on_failure: "fail" });

  test("is the cause, and neither the callers that it brought down nor the sibling that was canceled", async () => {
    const findings = await findingsOf({
      team: peers(["a", fatal("b"), fatal("c"), "d"]),
      replies: { a: together(delegate("d"), delegate("b")), b: delegate("c"), c: BROKEN, d: hang },
    });
    const message = /^c failed first, and brought down b, a\. .*No such model/;
    expect(findings).toEqual([found("failure", "a/1.2/1.1", message, /fallback_models/)]);
  });

  test("is told apart from a later one that ended the run", async () => {
    const findings = await findingsOf({
      team: pipeline([{ alias: "a", on_failure: "continue" }, "b"]),
      replies: { a: BROKEN, b: "Done" },
      agents: ({ tool }) => ({ b: { tools: [tool("save")], must_call: ["save"] } }),
    });
    expect(findings).toEqual([found("failure", "a", /^a failed first\./), found("failure", "b", /^b ended the run/)]);
  });

  test("is the caller whose time ran out, though its callee ended before it", async () => {
    const findings = await findingsOf({
      team: hub([{ alias: "boss", timeout_secs: 1.5 }, "slow"]),
      replies: { boss: delegate("slow"), slow: hang },
    });
    expect(findings).toEqual([found("failure", "boss", /^boss was stopped/, /Raise boss.timeout_secs/)]);
  });

  test("is gone once a retry has mended it, and a person's cancel is none", async () => {
    let tries = 0;
    const rig = await setUp({ replies: { solo: () => (tries++ === 0 ? BROKEN : "Done"), stuck: hang } });
    const { dept, run, events } = await rig.run();
    expect(diagnose(stored(events)).findings).toEqual([found("failure", "solo", /^solo failed\./)]);
    const again = stored(await eventsOf(await dept.retry(run.id)));
    const aDayLater = diagnose(retimed(again, ({ type }) => type === "run.reopened" && 86_400));
    expect(aDayLater).toMatchObject({ findings: [], total: { model_calls: 2, elapsed_ms: 0 } });

    const stuck = await dept.run("stuck", "Go");
    await stuck.cancel();
    expect(diagnose(stored(await eventsOf(stuck))).findings).toEqual([]);
  });
});

describe("repeated delegations", () => {
  const withHelper = (boss, helper = "Here") => ({ team: hub(["boss", "helper"]), replies: { boss, helper } });

  test("the same brief again is found, whatever its case and spacing", async () => {
    const boss = [delegate("helper", "Find the order"), delegate("helper", " find  the ORDER"), "Done"];
    expect(await findingsOf(withHelper(boss))).toEqual([
      found("repeat", "boss/2.1", "boss gave helper the same brief twice.", /context_id/),
    ]);
  });

  test("A2: so is going back in other words to a member that keeps failing", async () => {
    const boss = [...["One", "Two", "Three"].map((goal) => delegate("helper", goal)), "Sorry"];
    const [failure, ...others] = await findingsOf(withHelper(boss, BROKEN));
    expect(failure.task).toBe("boss/1.1");
    expect(others).toEqual([found("repeat", "boss/1.1", /went to helper 3 times/, /on_failure/)]);
  });

  test("A1: so is work that goes round in a circle, but not one question back", async () => {
    const passOn = (to, depth) => [({ brief }) => (brief.length > depth ? "Done" : delegate(to, `${brief}!`)), "Done"];
    const chain = (depth) => ({ team: peers(["a", "b"]), replies: { a: passOn("b", depth), b: passOn("a", depth) } });
    expect(await findingsOf(chain(4))).toEqual([found("repeat", "a/1.1/1.1/1.1", /circle: a > b > a > b\./)]);
    expect(await findingsOf(chain(3))).toEqual([]);
  });

  test("different briefs, follow-ups and a workflow's own repeats are none", async () => {
    const followUp = ({ results }) => delegate("helper", "Go on", { context_id: /_id: ([^;]+)/.exec(results[0])[1] });
    const boss = [together(delegate("helper", "One"), delegate("helper", "Two")), followUp, followUp, "Done"];
    const steps = ["x", "y"].map((id) => ({ id, member: "a" }));
    const team = { members: membersOf(["a", "b"]), orchestration: { mode: "workflow", steps } };
    for (const [setup, tasks] of [
      [withHelper(boss), 5],
      [{ team, replies: { a: "Done" } }, 2],
    ]) {
      const events = await journalOf(setup);
      expect(events.filter(({ type }) => type === "task.started")).toHaveLength(tasks);
      expect(diagnose(events).findings).toEqual([]);
    }
  });
});

describe("a result that was cut", () => {
  const afterLong = (next, writer = LONG) =>
    findingsOf({ team: hub(["boss", "writer"]), replies: { boss: [delegate("writer"), ...next], writer } });
  const read = (offset) => call("read_result", { agent: "writer", offset });

  test("F3: a callee's answer is found, with how much its caller saw", async () => {
    const cut = (seen) => found("cut", "boss/1.1", `boss saw only ${seen} of the 19,999 characters`, /final_answer/);
    expect(await afterLong(["Done"])).toEqual([cut("8,000")]);
    expect(await afterLong([read(8000), "Done"])).toEqual([cut("16,000")]);
  });

  test("so is that of a plan's step", async () => {
    const plan = call("submit_plan", { steps: [{ id: "draft", member: "writer", goal: "Write" }] });
    const orchestration = { mode: "orchestrator", style: "dynamic", planner: "boss" };
    const team = hub(["boss", "writer"], { orchestration });
    const findings = await findingsOf({ team, replies: { boss: [plan, "Done"], writer: LONG } });
    expect(findings).toEqual([found("cut", "boss/1.1:draft", /8,000/)]);
  });

  test("so is a subagent's", async () => {
    const boss = [call("spawn_agent", { agent: "writer", goal: "Write" }), call("collect_agents"), "Done"];
    const agents = { boss: { sub_agents: { enabled: true, allowed_agents: ["writer"] } } };
    expect(await findingsOf({ replies: { boss, writer: LONG }, agents })).toEqual([found("cut", "boss/1.1", /8,000/)]);
  });

  test("one that was read to its end, forwarded or marked as final is not, nor one that quotes the mark", async () => {
    expect(await afterLong([read(8000), read(16_000), "Done"])).toEqual([]);
    expect(await afterLong([call("forward_answer", { agent: "writer" })])).toEqual([]);
    expect(await afterLong(["Done"], `<final_answer>${LONG}</final_answer>`)).toEqual([]);
    const quoted = "It said\n[Cut here: 5 more characters. Call read_result with offset 8000 for the rest.]";
    expect(await afterLong(["Done"], quoted)).toEqual([]);
  });

  const reading = (action, terms) => ({
    replies: { solo: [call("page", { n: 1 }), call("page", { n: 2 }), "Done"] },
    handlers: { page: () => ({ text: LONG }) },
    agents: ({ tool }) => ({ solo: { tools: [tool("page", { ...READ_ONLY, action })], ...terms } }),
  });

  test("a tool's response and a trimmed history are found, and neither when there is room", async () => {
    expect(await findingsOf(reading({ max_response_bytes: 1000 }))).toEqual([
      found("cut", "solo", "What page gave solo was cut twice.", /max_response_bytes/),
    ]);
    const small = { context_window: 8000, max_output_tokens: 1000, compact_at_tokens: 0 };
    expect(await findingsOf(reading({}, small))).toEqual([found("cut", "solo", /trimmed to fit lab\/small/)]);
    expect(await findingsOf(reading())).toEqual([]);
  });

  test("a list that was cut is found", async () => {
    const events = await journalOf(reading());
    const cut = {
      lost: "it has more than max_pages (2)",
      note: "[The list is cut after 6 items: it has more than max_pages (2).]",
    };
    const given = events.map((event) => (event.result ? { ...event, result: { ...event.result, ...cut } } : event));
    expect(diagnose(given).findings).toEqual([found("cut", "solo", /What page gave solo was cut/, /paging.until/)]);
  });

  test("a result that was not read to its end is found", async () => {
    const events = await journalOf(reading());
    const page = { of: "result_1", from: 0, to: 10, total: 50 };
    const given = events.map((event) => (event.result ? { ...event, result: { ...event.result, page } } : event));
    expect(diagnose(given).findings).toEqual([
      found("cut", "solo", /read only 10 of the 50 characters that page gave/),
    ]);
  });

  test("G6: each truncated reply is told once", async () => {
    const cutOff = { text: "Half of", finish: "length" };
    const boss = [delegate("a"), delegate("b"), "Done"];
    expect(await findingsOf({ team: hub(["boss", "a", "b"]), replies: { boss, a: cutOff, b: cutOff } })).toEqual([
      found("failure", "boss/1.1", /truncated/, /a.max_output_tokens/),
      found("cut", "boss/2.1", /^b ran out of room/, /b.max_output_tokens/),
    ]);
  });
});

describe("money and time", () => {
  const costing = (usd) => ({ text: "Done", usage: { prompt_tokens: usd * 1e6, completion_tokens: 0 } });
  const timesOf = ({ members }, key) => Object.fromEntries(members.map((one) => [one.member, one[key]]));

  test("a member with most of the cost is named, but not when it is shared or small", async () => {
    const spending = (a, b) => journalOf({ team: pipeline(["a", "b"]), replies: { a: costing(a), b: costing(b) } });
    const { findings, members, total } = diagnose(await spending(0.02, 0.18));
    expect(findings).toEqual([found("cost", "b", "b spent 90% of the cost.", /cheaper model/)]);
    expect([...members, total].map(({ cost_usd }) => cost_usd)).toEqual([0.18, 0.02, 0.2]);
    expect(diagnose(await spending(0.1, 0.12)).findings).toEqual([]);
    expect(diagnose(await spending(0.0001, 0.001)).findings).toEqual([]);
  });

  test("parallel work shares its time, and a caller is not charged for waiting", async () => {
    let asked = 0;
    const meet = async () => {
      asked += 1;
      await until(() => asked === 2);
      return "Done";
    };
    const events = await journalOf({
      team: hub(["boss", "a", "b"]),
      replies: { boss: [together(delegate("a"), delegate("b")), "Done"], a: meet, b: meet },
    });
    const first = events.find(({ type, parent }) => type === "model.replied" && parent);
    const diagnosis = diagnose(retimed(events, (event) => event === first && 60));
    expect(timesOf(diagnosis, "models_ms")).toEqual({ boss: 0, a: 30_000, b: 30_000 });
    expect(diagnosis).toMatchObject({ findings: [], total: { elapsed_ms: 60_000, models_ms: 60_000, other_ms: 0 } });
  });

  test("G6: a reply that broke off is counted under retries, with the wait after it and its cost", async () => {
    let tries = 0;
    const flaky = (_request, stream) => (tries++ > 0 ? "Done" : void (stream.text("Half") ?? stream.response.end()));
    const events = await journalOf({ replies: { solo: flaky } });
    const seconds = { "model.failed": 4, "model.requested": 2, "model.replied": 2 };
    const { findings, total } = diagnose(retimed(events, ({ type }) => seconds[type]));
    expect(total).toMatchObject({ retries_ms: 6000, models_ms: 2000, other_ms: 2000, elapsed_ms: 10_000 });
    expect(total.discarded_usd).toBe(events.find(({ type }) => type === "model.failed").cost_usd);
    expect(findings).toEqual([found("cost", "solo", /broke off/), found("time", "solo", /^6.0 s, 60% .*lab\/small/)]);

    const crashed = diagnose(
      events.map((event) => (event.type === "model.failed" ? { ...event, next: "lost" } : event)),
    );
    expect(crashed.findings).toEqual([found("cost", "solo", /lost when a process stopped/)]);
    expect(crashed.findings[0].remedy).not.toMatch(/provider/);
  });

  test("a slow tool and a long wait for a person are told apart", async () => {
    const rig = await setUp({
      replies: { solo: [call("refund"), "Done"] },
      agents: ({ tool }) => ({ solo: { tools: [tool("refund", GATED)] } }),
    });
    const { dept, result } = await rig.run();
    const events = stored(await eventsOf(await dept.approve(result.pending[0].id)));
    const taking = (seconds) => diagnose(retimed(events, ({ type }) => seconds[type]));
    expect(taking({ "pending.closed": 7200, "tool.ended": 20 })).toMatchObject({
      findings: [found("time", "solo", /^2 h 0 min, 100% .* a person.* refund/)],
      total: { people_ms: 7_200_000, tools_ms: 20_000, other_ms: 0 },
    });
    expect(taking({ "pending.closed": 5, "tool.ended": 20 }).findings).toEqual([
      found("time", "solo", /tools.* refund/),
    ]);
    expect(taking({ "pending.closed": 5, "tool.ended": 2 }).findings).toEqual([]);
    // The page asks at every moment of a run.
    for (let count = 1; count <= events.length; count++) {
      const { total } = diagnose(retimed(events.slice(0, count), () => 1));
      expect(total.models_ms + total.tools_ms + total.people_ms + total.other_ms).toBe((count - 1) * 1000);
    }
  });
});

describe("dept show", () => {
  test("gives the findings and the spending, as text and as JSON, and no diagnosis for a sound run", async () => {
    const rig = await setUp({
      team: hub(["boss", "helper"]),
      replies: { boss: [delegate("helper"), "Sorry"], helper: BROKEN, solo: "Done" },
    });
    const [{ run, events }, sound] = [await rig.run(), await rig.run("Go", { name: "solo" })];
    const [text, { json }, quiet] = await Promise.all([
      rig.cli("show", run.id),
      rig.cli("show", run.id, "--json"),
      rig.cli("show", sound.run.id),
    ]);
    expect(text.stdout).toMatch(/Diagnosis:\n- helper failed first\. .* {2}\[boss\/1\.1\]\n {2}Check its model/);
    expect(text.stdout).toMatch(/MEMBER +MODEL CALLS +COST +IN MODELS\nboss +2 +\$0\.000040/);
    expect(json.diagnosis).toEqual(diagnose(stored(events)));
    expect(quiet.stdout).not.toMatch(/Diagnosis|part of|Forked/);
  });

  test("never shows a stubbed write as sent, even one whose answer was lost", async () => {
    const rig = await setUp({
      replies: { solo: [call("look"), call("refund", { amount: 40 }), call("mail"), "Done"] },
      agents: ({ tool }) => ({ solo: { tools: [tool("look", READ_ONLY), tool("refund"), tool("mail")] } }),
    });
    const worker = await openWorker({ dir: rig.dir, env: {} });
    onTestFinished(() => worker.close());
    const trial = { of: "eval_1", reach: "reads", stubs: { mail: { lost: true } } };
    const { run_id } = await (await startRun(worker, "solo", "Go", {}, { trial })).result();
    const [{ stdout }, { json }] = await Promise.all([rig.cli("show", run_id), rig.cli("show", run_id, "--json")]);

    expect(rig.tools.requests.map(({ path }) => path)).toEqual(["/look"]);
    expect(stdout).toContain("This run is part of the evaluation eval_1.");
    expect(stdout).toContain(
      '  look {}: succeeded\n  refund {"amount":40}: stubbed, not sent\n  mail {}: stubbed, not sent\n',
    );
    expect([json.actions, json.stubbed].map((calls) => calls.map(({ tool }) => tool))).toEqual([
      ["look"],
      ["refund", "mail"],
    ]);
  });

  test("says what a fork was made from, and what it reused", async () => {
    const rig = await setUp({ team: pipeline(["a", "b"]), replies: { a: "Draft", b: "Done" } });
    const { run } = await rig.run();
    const { json } = await rig.cli("fork", run.id, "--at", "b", "--json");
    const { stdout } = await rig.cli("show", json.run_id);
    expect(stdout).toContain(`Forked from ${run.id} at b.`);
    expect(stdout).toMatch(/\na: completed \(reused\)\n.*\nb: completed\n/);
    expect(stdout).toMatch(/IN MODELS\nb +1 +\$0\.000020 .*\n.* in all/);
  });
});
