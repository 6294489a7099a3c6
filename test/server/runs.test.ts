import { Validator } from "@seriousme/openapi-schema-validator";
import { expect, test } from "vitest";
import * as schemas from "../../src/server/api/schemas.ts";
import { askingAgent, doubtfulTeam, echoAgent, refundTeam } from "../cli/teams.ts";
import { call, delegate } from "../rig/model-server.ts";
import { peers, setUp } from "../rig/project.ts";
import { allEventsIn, eventsIn, startServer } from "../rig/serve.ts";
import { gate, never, until } from "../rig/server.ts";
import { READ_ONLY } from "../rig/tool-server.ts";

const start = (server, name, more, options) =>
  server.api("POST", "/runs?wait=true", { body: { name, input: "Go", ...more }, ...options });

test("the OpenAPI document is valid, and what the routes give meets its schemas", async () => {
  const server = await startServer(await refundTeam());
  const { body: document } = await server.api("GET", "/openapi.json", { token: null });
  expect(await new Validator().validate(document)).toEqual({ valid: true });
  expect(document.paths["/runs"].post.responses[201].content["application/json"].schema.$ref).toMatch(/Run$/);

  const token = await server.admit("team");
  const [own, theirs] = [await start(server, "team"), await start(server, "team", {}, { token })];
  const get = async (path) => (await server.api("GET", path)).body;
  for (const [schema, value] of [
    [schemas.run, own.body],
    [schemas.run, theirs.body],
    [schemas.runSummary, (await get("/runs")).runs[0]],
    [schemas.pending, (await get("/pendings")).pending[0]],
    [schemas.listing, (await get("/catalog")).agents[0]],
    [schemas.listing, (await get("/departments?query=billing")).departments[0]],
    [schemas.team, await get("/departments/team")],
    [schemas.usageRow, (await get("/usage")).usage[0]],
    [schemas.exposure, (await get("/exposure")).exposed[0]],
    [schemas.grant, (await get("/grants")).grants[0]],
    [schemas.token, (await get("/tokens")).tokens[0]],
    [schemas.identity, (await get("/callers")).callers[0]],
    [schemas.problem, await get("/agents/team")],
  ]) {
    expect(schema.safeParse(value).error).toBeUndefined();
  }
});

test("a run waits for approval, an approver's token settles it, and the record says who", async () => {
  const rig = await refundTeam();
  const server = await startServer(rig);
  const { status, body } = await start(server, "team");
  expect(status).toBe(201);
  expect(body).toMatchObject({ status: "waiting", pending: [{ tool: "refund", path: ["boss", "billing"] }] });

  const token = await server.tokenFor("approver", "maria");
  const approve = () => server.api("POST", `/pendings/${body.pending[0].id}/approve?wait=1`, { token });
  expect((await approve()).body).toMatchObject({ status: "completed", output: "All settled" });
  expect(await approve()).toMatchObject({ status: 409, body: { code: "conflict" } });
  expect(rig.tools.requests).toHaveLength(1);
  const events = await allEventsIn(await server.send("GET", `/api/v1/runs/${body.run_id}/events`));
  expect(events.find(({ data }) => data.type === "pending.closed").data.decision).toEqual({
    verdict: "approved",
    by: "maria",
    via: "api",
    at: expect.any(String),
  });
});

test.each([
  ["deny", refundTeam, "team", { reason: "Too much" }, "Too much"],
  ["answer", askingAgent, "solo", { text: "Order 7" }, "Order 7"],
  ["resolve", doubtfulTeam, "team", { outcome: "done", note: "Seen" }, "Seen"],
])("%s reaches the model", async (verb, make, name, body, told) => {
  const rig = await make();
  const server = await startServer(rig);
  const [{ id }] = (await start(server, name)).body.pending;
  expect((await server.api("POST", `/pendings/${id}/${verb}?wait=true`, { body })).body.status).toBe("completed");
  expect(rig.model.requests.flatMap(({ results }) => results).join()).toContain(told);
});

test("one idempotency key gives one run, also when sent five times at once, and never another request's", async () => {
  const rig = await echoAgent();
  const server = await startServer(rig);
  const headers = { "idempotency-key": "order-7" };
  const answers = await Promise.all(Array.from({ length: 5 }, () => start(server, "solo", {}, { headers })));
  expect(new Set(answers.map(({ body }) => `${body.run_id} ${body.output}`)).size).toBe(1);
  expect(rig.model.requests).toHaveLength(1);

  expect((await start(server, "solo", { input: "Other" }, { headers })).status).toBe(409);
  const theirs = await start(server, "solo", {}, { headers, token: await server.admit("solo") });
  expect(theirs.body.run_id).not.toBe(answers[0].body.run_id);
});

test("an empty idempotency key is no key", async () => {
  const server = await startServer(await echoAgent());
  const send = async (input) => (await start(server, "solo", { input }, { headers: { "idempotency-key": "" } })).body;
  expect((await send("One")).run_id).not.toBe((await send("Two")).run_id);
});

test("runs and pendings come in pages, with no gap or repeat", async () => {
  const server = await startServer(await askingAgent());
  const ids = [];
  for (let count = 0; count < 5; count++) ids.push((await start(server, "solo")).body.run_id);
  const pages = async (path, key, cursor) => {
    const found = [];
    for (let next = ""; next !== null; ) {
      const { body } = await server.api("GET", `${path}?limit=2${next && `&${cursor}=${next}`}`);
      found.push(body[key].map(({ run_id }) => ids.indexOf(run_id)));
      next = body.next;
    }
    return found;
  };
  expect(await pages("/runs", "runs", "before")).toEqual([[4, 3], [2, 1], [0]]);
  expect(await pages("/pendings", "pending", "after")).toEqual([[0, 1], [2, 3], [4]]);
  expect((await server.api("GET", "/runs?status=completed")).body.runs).toEqual([]);
});

test("a stopped run resumes under a raised limit, a failed one is retried, and one at work is canceled", async () => {
  let isDown = true;
  const rig = await setUp({
    agents: ({ tool }) => ({ long: { tools: [tool("look", READ_ONLY)] } }),
    replies: { long: [call("look"), "Done"], flaky: () => (isDown ? { status: 400 } : "Up"), slow: () => never },
  });
  const server = await startServer(rig);
  const go = async (run, verb, body) => (await server.api("POST", `/runs/${run.run_id}/${verb}`, { body })).body;
  const stopped = (await start(server, "long", { limits: { max_turns: 1 } })).body;
  const failed = (await start(server, "flaky")).body;
  const working = (await server.api("POST", "/runs", { body: { name: "slow", input: "Go" } })).body;
  await until(() => rig.model.callsOf("slow")[0]);
  isDown = false;

  expect([stopped, failed, working].map(({ status }) => status)).toEqual(["stopped", "failed", "working"]);
  expect(await go(stopped, "resume?wait=1", { limits: { max_turns: 2 } })).toMatchObject({ output: "Done" });
  expect(await go(failed, "retry?wait=1")).toMatchObject({ output: "Up" });
  expect(await go(working, "note", { task: "slow", text: "Hurry" })).toMatchObject({ status: "working" });
  expect(await go(working, "cancel")).toMatchObject({ status: "canceled" });
  await until(() => rig.model.callsOf("slow")[0].closed);
});

test.each(["admin", "caller"])(
  "F1: a grandchild's words reach the %s live, and a reconnection misses nothing",
  async (role) => {
    const heard = gate();
    const rig = await setUp({
      team: peers(["a", "b", "c"]),
      agents: ({ tool }) => ({ c: { tools: [tool("look", READ_ONLY)] } }),
      replies: {
        a: [delegate("b"), "A"],
        b: [delegate("c"), "B"],
        c: [
          call("look"),
          async (_request, stream) => {
            stream.text("Working aloud. ");
            await heard;
            return "<final_answer>C</final_answer>";
          },
        ],
      },
    });
    const server = await startServer(rig);
    const token = role === "caller" ? await server.admit("team") : undefined;
    const { run_id } = (await server.api("POST", "/runs", { token, body: { name: "team", input: "Go" } })).body;
    const connect = (id) =>
      server.send("GET", `/api/v1/runs/${run_id}/events`, { token, headers: { "last-event-id": id } });
    const before = [];
    for await (const event of eventsIn(await connect(""))) {
      before.push(event);
      if (event.data.text?.includes("aloud")) break;
    }
    const idsOf = (events) => events.flatMap(({ id }) => id ?? []);
    const again = await connect(idsOf(before).at(-1));
    heard.open();
    const [after, whole] = [await allEventsIn(again), await allEventsIn(await connect(""))];

    expect(before.map(({ data }) => `${data.member} ${data.type}`)).toContain("c tool.ended");
    expect([...idsOf(before), ...idsOf(after)]).toEqual(idsOf(whole));
    const deltas = [...before, ...after].filter(({ data }) => data.type === "text.delta" && data.member === "c");
    const text = deltas.reduce((sofar, { data }) => sofar.slice(0, data.offset) + data.text, "");
    expect(text).toBe("Working aloud. <final_answer>C</final_answer>");
    expect(rig.model.callsOf("b")[1].raw).not.toContain("aloud");
    expect((await connect(idsOf(whole).at(-1))).status).toBe(204);
  },
);

test("a client that stops reading holds up neither the run nor another reader", async () => {
  const opened = gate();
  const rig = await setUp({ replies: { solo: () => opened.then(() => "word ".repeat(1_500_000)) } });
  const server = await startServer(rig);
  const { run_id } = (await server.api("POST", "/runs", { body: { name: "solo", input: "Go" } })).body;
  const connect = () => server.send("GET", `/api/v1/runs/${run_id}/events`);
  const [stalled, reading] = [await connect(), await connect()];
  opened.open();

  expect((await allEventsIn(reading)).at(-1).data.outcome.status).toBe("completed");
  const finished = () => server.logs.filter(({ path }) => path?.endsWith("/events"));
  await until(() => finished().length > 0);
  expect(finished()).toHaveLength(1);
  expect((await allEventsIn(stalled)).at(-1).data.type).toBe("run.ended");
});

test("a file is downloaded as it was uploaded, never as a page, and only by its owner", async () => {
  const server = await startServer(await echoAgent());
  const [alice, bob] = [await server.admit("solo", "alice"), await server.admit("solo", "bob")];
  const name = encodeURIComponent('a"; b ü.html');
  const options = { token: alice, body: "<script>1</script>", headers: { "content-type": "text/html" } };
  const { body: file } = await server.api("POST", `/files?name=${name}`, options);
  const { body, headers } = await server.api("GET", `/files/${file.id}`, { token: alice });

  expect(body).toBe(options.body);
  expect(headers.get("content-disposition")).toBe(`attachment; filename*=UTF-8''${name}`);
  expect(headers.get("x-content-type-options")).toBe("nosniff");
  expect((await server.api("GET", `/files/${file.id}`, { token: bob })).status).toBe(404);
  expect((await start(server, "solo", { files: [file.id] }, { token: bob })).status).toBe(404);
});
