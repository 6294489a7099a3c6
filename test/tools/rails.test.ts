import { describe, expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { hub, peers, pipeline, setUp } from "../rig/project.ts";
import { gate, never, sendJson, until } from "../rig/server.ts";

const MARKER = "internal only";
const DENY = { deny: [MARKER] };
const PII = { redact_pii: true };
const railed = (input, output) => ({ guardrails: { input, output } });
const blocks = (events) =>
  events.filter(({ type }) => type === "rail.blocked").map(({ member, rule }) => [member, rule]);
const shownBy = (events, alias) =>
  events.flatMap(({ type, member, text }) => (type === "text.delta" && member === alias ? [text] : [])).join("");

function inChunks(...chunks) {
  return (_request, stream) => {
    for (const chunk of chunks.slice(0, -1)) stream.text(chunk);
    return chunks.at(-1);
  };
}

test("B6: a middle member's slow input check finishes before it makes any call", async () => {
  const verdict = gate();
  const rig = await setUp({
    team: pipeline(["a", "b", "c"]),
    agents: ({ url, tool }) => ({ b: { tools: [tool("t")], ...railed({ http: { url: `${url}/judge` } }) } }),
    handlers: { judge: () => verdict },
    replies: { a: "First", b: [call("t"), "Second"], c: "Third" },
  });
  const running = rig.run();
  const asked = await until(() => rig.tools.requests[0]);
  verdict.open({ allow: false });
  const { result, events } = await running;

  expect(asked.body).toEqual({ direction: "input", member: "b", text: expect.stringMatching(/Go[\s\S]*First/) });
  expect(rig.model.requests.map(({ agent }) => agent)).toEqual(["a"]);
  expect(rig.tools.callsOf("t")).toEqual([]);
  expect(result).toMatchObject({ status: "failed", reason: { code: "guardrail", member: "b" } });
  expect(result.reason.message).toContain("guardrails.input.http in agents/b.yaml");
  expect(blocks(events)).toEqual([["b", "guardrails.input.http in agents/b.yaml"]]);
});

test("B6: a phrase streamed in three chunks reaches neither the next member nor any client", async () => {
  const rig = await setUp({
    team: pipeline(["a", { alias: "b", on_failure: "continue" }, "c"]),
    agents: { b: railed(undefined, DENY) },
    replies: { a: "First", b: inChunks("This is INTER", "NAL\n o", "nly, so hush"), c: "Third" },
  });
  const { run, result, events } = await rig.run();

  expect(result).toMatchObject({ status: "completed", degraded: true });
  expect(shownBy(events, "b")).toBe("This is ");
  expect(blocks(events)).toEqual([["b", "guardrails.output.deny in agents/b.yaml"]]);
  const everything = [events, await run.snapshot({ full: true }), rig.model.callsOf("c")[0].raw];
  expect(JSON.stringify(everything)).not.toMatch(/INTER|hush/);
});

test("text that can be no part of a phrase or a number is shown while the model still writes", async () => {
  const seen = gate();
  const reply = (_request, stream) => {
    stream.text("Hello there, inter");
    return seen.then(() => "esting");
  };
  const rig = await setUp({ agents: { a: railed(undefined, { ...DENY, ...PII }) }, replies: { a: reply } });
  const run = await (await rig.open()).run("a", "Go");
  const deltas = [];
  for await (const { type, text } of run.events()) if (type === "text.delta") seen.open(deltas.push(text));

  expect(deltas[0]).toBe("Hello there, ");
  expect(deltas.join("")).toBe("Hello there, interesting");
});

// Three peers in a chain, so that c is two delegations deep.
describe.each([
  ["its own file", "agents/c.yaml", (rails) => ({ agents: { c: rails } })],
  ["the department", "departments/team.yaml", (rails) => ({ team: peers(["a", "b", "c"], rails) })],
])("a rail from %s holds for a member two delegations deep", (_where, file, declare) => {
  const chain = (rails, brief, answer) =>
    setUp({
      team: peers(["a", "b", "c"]),
      ...declare(rails),
      replies: { a: [delegate("b"), "From a"], b: [delegate("c", brief), "From b"], c: answer },
    });

  test.each([
    ["input.deny", railed(DENY), `It is ${MARKER}`, "Fine"],
    ["input.max_length", railed({ max_length: 12 }), "x".repeat(13), "Fine"],
    ["output.deny", railed(undefined, DENY), "Work", `It is ${MARKER}`],
    ["output.max_length", railed(undefined, { max_length: 12 }), "Work", "x".repeat(13)],
  ])("%s", async (rule, rails, brief, answer) => {
    const rig = await chain(rails, brief, answer);
    const { result, events } = await rig.run();

    expect(blocks(events)).toEqual([["c", `guardrails.${rule} in ${file}`]]);
    expect(result).toMatchObject({ status: "completed", degraded: true });
    expect(rig.model.callsOf("c")).toHaveLength(rule.startsWith("input") ? 0 : 1);
    const [told] = rig.model.callsOf("b")[1].results;
    expect(told).toMatch(/^c: failed/);
    expect(told).not.toContain(answer);
  });

  test("redact_pii, both ways", async () => {
    const rig = await chain(railed(PII, PII), "Ask ann@example.com", inChunks("Call 212-5", "55-01", "42."));
    const { events } = await rig.run();

    expect(rig.model.callsOf("c")[0].brief).toBe("Ask [email]");
    expect(rig.model.callsOf("b")[1].results[0]).toContain("Call [phone].");
    expect(shownBy(events, "c")).toBe("Call [phone].");
  });
});

test("the request itself passes the input rails, also as JSON, and a blocked one exits 1", async () => {
  const rig = await setUp({ agents: { a: railed({ ...DENY, ...PII }) }, replies: { a: "Fine" } });
  const blocked = await rig.cli("run", "a", "--input", JSON.stringify({ note: "internal\nonly" }), "--json");
  expect(blocked).toMatchObject({ code: 1, json: { status: "failed", reason: { code: "guardrail" } } });
  expect(rig.model.requests).toEqual([]);

  await rig.run({ note: "Mine:\n212-555-0142\nann@example.com" });
  expect(JSON.parse(rig.model.requests[0].brief)).toEqual({ note: "Mine:\n[phone]\n[email]" });
});

test.each([
  ["a brief", delegate("b", "Work", { constraints: ["Hush", `It is ${MARKER}`] })],
  ["a question for the user", call("ask_user", { question: `Is it ${MARKER}?` })],
])("%s passes its writer's output rails", async (_what, reply) => {
  const agents = { boss: { ask_user: true, ...railed(undefined, DENY) } };
  const rig = await setUp({ team: hub(["boss", "b"]), agents, replies: { boss: [reply] } });
  const { result, events } = await rig.run();

  expect(result).toMatchObject({ status: "failed", reason: { code: "guardrail", member: "boss" }, pending: [] });
  expect(JSON.stringify(events)).not.toContain(MARKER);
});

test("a brief and a forwarded answer are redacted by the hub's output rails", async () => {
  const rig = await setUp({
    team: hub(["boss", "b"]),
    agents: { boss: railed(undefined, PII) },
    replies: {
      boss: [delegate("b", "Find ann@example.com"), call("forward_answer", { agent: "b" })],
      b: "SSN 078-05-1120",
    },
  });
  const { result } = await rig.run();

  expect(rig.model.callsOf("b")[0].brief).toBe("Find [email]");
  expect(result.output).toBe("SSN [ssn]");
});

test("a hub cannot forward what it may not say", async () => {
  const rig = await setUp({
    team: hub(["boss", "b"]),
    agents: { boss: railed(undefined, DENY) },
    replies: { boss: [delegate("b"), call("forward_answer", { agent: "b" })], b: `It is ${MARKER}` },
  });
  expect((await rig.run()).result).toMatchObject({ status: "failed", output: null, reason: { code: "guardrail" } });
});

test("the user's answer to a question passes the input rails", async () => {
  const rig = await setUp({
    agents: { a: { ask_user: true, ...railed(PII) } },
    replies: { a: [call("ask_user", { question: "Who?" }), "Thanks"] },
  });
  const { dept, result } = await rig.run();
  await (await dept.answer(result.pending[0].id, "ann@example.com")).result();

  expect(rig.model.requests[1].results).toEqual(["[email]"]);
});

test("a structured answer cannot carry a phrase past a rail in escapes", async () => {
  const agents = { a: { output_schema: { type: "object" }, ...railed(undefined, DENY) } };
  const rig = await setUp({ agents, replies: { a: inChunks('{"a": "\\u00', "69nternal\\", 'nonly"}') } });
  expect((await rig.run()).result).toMatchObject({ status: "failed", reason: { code: "guardrail" } });
});

test("reasoning, which no rail reads, is not shown for a member with output rails", async () => {
  const reply = (_request, stream) => {
    stream.delta({ reasoning_content: MARKER });
    return "Fine";
  };
  const rig = await setUp({ agents: { a: railed(undefined, DENY) }, replies: { a: reply } });
  const { result, events } = await rig.run();

  expect(result.output).toBe("Fine");
  expect(JSON.stringify(events)).not.toContain(MARKER);
});

function judged(judge, more) {
  return setUp({
    env: { JUDGE_KEY: "dummy-judge" },
    agents: ({ url, host }) => ({
      a: {
        credential_slots: [{ ref: "judge", env: "JUDGE_KEY", allowed_hosts: [host] }],
        ...railed(undefined, { ...PII, http: { url: `${url}/judge`, auth_ref: "judge", ...more } }),
      },
    }),
    handlers: { judge },
    replies: { a: inChunks("Hush, ", "ann@example.com") },
  });
}

test("a rail's service is asked once, with its credential, about the whole redacted text", async () => {
  const rig = await judged(() => ({ allow: true }));
  const { result, events } = await rig.run();

  const body = { direction: "output", member: "a", text: "Hush, [email]" };
  expect(rig.tools.requests).toMatchObject([{ body, headers: { authorization: "Bearer dummy-judge" } }]);
  expect([result.output, shownBy(events, "a")]).toEqual([body.text, body.text]);
});

test.each([
  ["says no", () => ({ allow: false, reason: "It says Hush" })],
  ["says yes in words", () => ({ allow: "true" })],
  ["says nothing", () => ({})],
  ["does not send JSON", (_request, response) => void response.end("OK")],
  ["fails", (_request, response) => sendJson(response, { allow: true }, 500)],
  ["redirects", (_request, response) => sendJson(response, { allow: true }, 307, { location: "/yes" })],
  ["drops the connection", (_request, response) => void response.destroy()],
  ["never answers", () => never, { timeout_secs: 0.2 }],
])("when a rail's service %s, none of the text is shown", async (_what, judge, more = {}) => {
  const { result, events } = await (await judged(judge, more)).run();

  expect(result).toMatchObject({ status: "failed", output: null, reason: { code: "guardrail" } });
  expect(result.cost_usd).toBeGreaterThan(0);
  expect(JSON.stringify([result, events])).not.toContain("Hush");
});
