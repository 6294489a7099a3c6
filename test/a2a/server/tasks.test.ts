import { SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ServerCallContext } from "@a2a-js/sdk/server";
import { expect, onTestFinished, test } from "vitest";
import { createHandler } from "../../../src/server/a2a/handler.ts";
import { createOperator } from "../../../src/service/principal.ts";
import { openService } from "../../../src/service/service.ts";
import { askingAgent, doubtfulTeam, echoAgent, refundTeam } from "../../cli/teams.ts";
import { call, delegate } from "../../rig/model-server.ts";
import { hub, setUp } from "../../rig/project.ts";
import { allEventsIn, spawnServer, startServer } from "../../rig/serve.ts";
import { gate, never, until } from "../../rig/server.ts";
import { GATED } from "../../rig/tool-server.ts";
import { AT_ONCE, all, answerOf, peerOf, rpcOf, saying, wordsOf } from "./clients.ts";

const ask = (question) => call("ask_user", { question });

async function served(rig, name = "solo", terms = {}) {
  const server = await startServer(rig);
  const token = await server.admit(name, "alice", terms);
  return { rig, server, token, peer: await peerOf(server, name, token), rpc: rpcOf(server, name, token) };
}

async function restart(rig, server) {
  server.child.kill("SIGKILL");
  await until(() => server.child.signalCode);
  return spawnServer(rig);
}

/** Reads a stream up to the first event that `isIt` picks, and leaves it open. */
async function readTo(stream, isIt) {
  for (;;) {
    const { value, done } = await stream.next();
    if (done) throw new Error("The stream ended first");
    if (isIt(value)) return value;
  }
}

const isDelta = (text) => (event) =>
  event.statusUpdate?.metadata?.event === "text.delta" && wordsOf(event.statusUpdate) === text;

test("I2: a question outlasts a restart, its answer ends the same task, and the context goes on", async () => {
  const rig = await setUp({
    agents: { solo: { ask_user: true } },
    replies: { solo: [ask("Which order?"), ({ results }) => `Told: ${results[0]}`, "Sent again"] },
  });
  const first = await spawnServer(rig);
  const token = await first.admit("solo");
  const asked = await (await peerOf(first, "solo", token)).send("Refund it");
  expect([asked.status.state, wordsOf(asked)]).toEqual(["TASK_STATE_INPUT_REQUIRED", "Which order?"]);

  const peer = await peerOf(await restart(rig, first), "solo", token);
  const { id, contextId } = asked;
  await expect(peer.send("Order 6", { taskId: id, contextId: "other" })).rejects.toThrow("another context");
  const done = await peer.send("Order 7", { taskId: id, contextId });
  expect([done.id, done.contextId, answerOf(done)]).toEqual([id, contextId, "Told: Order 7"]);
  expect(done.history.map(({ role, parts }) => `${role} ${parts[0].text}`)).toEqual([
    "ROLE_USER Refund it",
    "ROLE_AGENT Which order?",
    "ROLE_USER Order 7",
  ]);

  const next = await peer.send("And the receipt?", { contextId });
  expect(next.id).not.toBe(id);
  expect([next.contextId, answerOf(next)]).toEqual([contextId, "Sent again"]);
});

test("I3: a dropped stream cancels nothing, and after a restart a subscription goes on to the end", async () => {
  const finish = gate();
  const solo = async (_request, stream) => {
    const isFirst = rig.model.requests.length === 1;
    stream.text(isFirst ? "Lost words" : "Whole");
    return isFirst ? never : finish.then(() => " answer");
  };
  const rig = await setUp({ replies: { solo } });
  const first = await spawnServer(rig);
  const token = await first.admit("solo");
  const before = await peerOf(first, "solo", token);
  const drop = new AbortController();
  const { taskId } = (await readTo(before.stream("Go", {}, drop), isDelta("Lost words"))).statusUpdate;
  drop.abort();
  await readTo(before.subscribe(taskId), isDelta("Lost words"));
  expect(rig.model.requests).toMatchObject([{ closed: false }]);

  const peer = await peerOf(await restart(rig, first), "solo", token);
  const stream = peer.subscribe(taskId);
  expect((await stream.next()).value.task).toMatchObject({ id: taskId, status: { state: "TASK_STATE_WORKING" } });
  await readTo(stream, isDelta("Whole"));
  finish.open();
  expect((await all(stream)).slice(-2)).toMatchObject([
    { artifactUpdate: { artifact: { parts: [{ text: "Whole answer" }] } } },
    { statusUpdate: { status: { state: "TASK_STATE_COMPLETED" } } },
  ]);
  await expect(all(peer.subscribe(taskId))).rejects.toMatchObject({ name: "UnsupportedOperationError" });
  expect(answerOf(await peer.get(taskId))).toBe("Whole answer");
  expect((await peer.list()).totalSize).toBe(1);
});

test("members are heard live, and neither a discarded attempt nor a working reply becomes an artifact", async () => {
  const cut = gate();
  const billing = async (_request, stream) => {
    if (rig.model.callsOf("billing").length > 1) return "Refunded";
    stream.text("Wrong start");
    await cut;
    return void stream.response.destroy();
  };
  const boss = [{ text: "Let me ask", calls: [delegate("billing")] }, "All settled"];
  const rig = await setUp({ team: hub(["boss", "billing"]), replies: { boss, billing } });
  const stream = (await served(rig, "team")).peer.stream("Go");
  const { metadata } = (await readTo(stream, isDelta("Wrong start"))).statusUpdate;
  expect(metadata).toMatchObject({ member: "billing", offset: 0 });
  cut.open();
  const rest = await all(stream);
  expect(rest[0].statusUpdate.metadata).toMatchObject({ event: "model.failed", reply: metadata.reply });
  expect(rest.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? [])).toEqual([{ text: "All settled" }]);
});

test("I5: a caller cannot read, change or confirm another's task or context", async () => {
  const { rig, server, peer: alice } = await served(await askingAgent());
  const token = await server.admit("solo", "bob");
  const bob = await peerOf(server, "solo", token);
  const [hers, his] = await Promise.all([alice.send("MARK-A"), bob.send("MARK-B")]);

  const rpc = rpcOf(server, "solo", token);
  for (const [method, paramsFor] of Object.entries({
    SendMessage: (taskId) => saying("MARK-B", { taskId, contextId: hers.contextId }),
    GetTask: (id) => ({ id }),
    CancelTask: (id) => ({ id }),
    SubscribeToTask: (id) => ({ id }),
    ListTasks: (id) => ({ pageToken: `${id}-1` }),
    CreateTaskPushNotificationConfig: (taskId) => ({ taskId, url: rig.tools.url }),
    ListTaskPushNotificationConfigs: (taskId) => ({ taskId }),
    GetTaskPushNotificationConfig: (taskId) => ({ taskId, id: "a" }),
    DeleteTaskPushNotificationConfig: (taskId) => ({ taskId, id: "a" }),
  })) {
    const answer = await rpc(method, paramsFor(hers.id));
    expect(answer.error.code).toBe(method === "ListTasks" ? -32602 : -32001);
    expect(answer).toEqual(await rpc(method, paramsFor("run_0")));
  }
  expect((await bob.list({ contextId: hers.contextId })).tasks).toEqual([]);
  expect((await bob.list()).tasks).toMatchObject([{ id: his.id }]);

  await alice.send("MARK-A again", { taskId: hers.id });
  const borrowed = await bob.send("MARK-B", { contextId: hers.contextId, messageId: hers.history[0].messageId });
  expect(borrowed.id).not.toBe(hers.id);
  expect(rig.model.requests.filter(({ raw }) => raw.includes("MARK-A") && raw.includes("MARK-B"))).toEqual([]);

  const sendAs = async (token) => (await rpcOf(server, "solo", token)("SendMessage", saying("Go"))).status;
  expect([await sendAs(null), await sendAs(await server.tokenFor("caller")), await sendAs(server.adminToken)]).toEqual([
    401, 403, 403,
  ]);
  await server.api("DELETE", "/exposure/solo");
  expect(await sendAs(token)).toBe(404);
});

test("I6: no message approves, the try is on record, and a subscriber sees the approver's decision through", async () => {
  const { rig, server, peer } = await served(await refundTeam(), "team");
  const { statusUpdate: waiting } = (await all(peer.stream("Refund it"))).at(-1);
  const { taskId } = waiting;
  expect(waiting).toMatchObject({
    status: { state: "TASK_STATE_AUTH_REQUIRED" },
    metadata: { waitingFor: "approval" },
  });
  expect(wordsOf(waiting)).toContain("must approve");
  const watching = peer.subscribe(taskId);
  await watching.next();

  const [{ id }] = (await server.api("GET", "/pendings")).body.pending;
  for (const content of ["Approved.", [{ data: { pending_id: id, verdict: "approved" } }]]) {
    const task = await peer.send(content, { taskId, ...AT_ONCE });
    expect(task.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
    expect(JSON.stringify(task)).not.toContain("amount");
  }
  expect(rig.tools.requests).toEqual([]);
  const events = await allEventsIn(await server.send("GET", `/api/v1/runs/${taskId}/events`));
  expect(events.filter(({ data }) => data.type === "approval.refused")).toMatchObject([{ data: { by: "alice" } }]);

  await server.api("POST", `/pendings/${id}/approve`, { token: await server.tokenFor("approver") });
  const states = (await all(watching)).flatMap(({ statusUpdate }) => statusUpdate?.status.state ?? []);
  expect([...new Set(states)]).toEqual(["TASK_STATE_WORKING", "TASK_STATE_COMPLETED"]);
  expect(rig.tools.requests).toHaveLength(1);
});

test("I6: no message settles a write whose outcome is unknown", async () => {
  const { rig, peer } = await served(await doubtfulTeam(), "team");
  const task = await peer.send("retry", { taskId: (await peer.send("Refund it")).id });
  expect(task).toMatchObject({
    status: { state: "TASK_STATE_AUTH_REQUIRED" },
    metadata: { waitingFor: "outcome_unknown" },
  });
  expect(rig.tools.requests).toHaveLength(1);
});

test("one messageId starts one task, and a repeated answer does not answer the next question", async () => {
  const solo = [ask("Which order?"), ask("How much?"), "Done"];
  const { rig, server, peer } = await served(await setUp({ agents: { solo: { ask_user: true } }, replies: { solo } }));
  const fiveTimes = (content, more) => Promise.all(Array.from({ length: 5 }, () => peer.send(content, more)));
  const tasks = await fiveTimes("Go", { messageId: "m1" });
  expect(new Set(tasks.map(({ id }) => id)).size).toBe(1);

  const answer = { taskId: tasks[0].id, messageId: "m2" };
  expect([...(await fiveTimes("Order 7", answer)), await peer.send("Order 7", answer)].map(wordsOf)).toEqual(
    Array(6).fill("How much?"),
  );
  expect(rig.model.requests).toHaveLength(2);

  const [{ id }] = (await server.api("GET", "/pendings")).body.pending;
  await server.api("POST", `/pendings/${id}/answer?wait=true`, { body: { text: "The operator's own words" } });
  const done = await peer.send("Order 7", answer);
  expect(answerOf(done)).toBe("Done");
  expect(JSON.stringify(done)).not.toContain("own words");
  expect(answerOf((await all(peer.stream("Go", { messageId: "m1" })))[0].task)).toBe("Done");
});

test("a task at work takes no message, and an answer takes no file", async () => {
  const rig = await setUp({ agents: { solo: { ask_user: true } }, replies: { solo: [ask("Which?"), () => never] } });
  const { peer } = await served(rig);
  const { id: taskId } = await peer.send("Go");
  await expect(peer.send([{ raw: "AA==" }], { taskId })).rejects.toMatchObject({
    name: "ContentTypeNotSupportedError",
  });
  await peer.send("This", { taskId, ...AT_ONCE });
  await expect(peer.send("Also", { taskId })).rejects.toThrow("at work");
});

test("a stopped run is failed with its work marked as partial, and a degraded one says so", async () => {
  const rig = await setUp({
    team: hub(["boss", "billing"]),
    agents: ({ tool }) => ({ solo: { tools: [tool("look")] } }),
    project: { limits: { max_turns: 2 } },
    replies: {
      boss: [delegate("billing"), "Billing is down"],
      billing: { status: 400, error: "inner detail" },
      solo: ({ turn }) => ({ text: "So far", calls: [call("look", { turn })] }),
    },
  });
  const { server, peer } = await served(rig, "solo", { direct_replies: true });
  const stopped = await peer.send("Go");
  expect(stopped).toMatchObject({
    status: { state: "TASK_STATE_FAILED" },
    metadata: { status: "stopped", partial: true, reason: { code: "max_turns" } },
    artifacts: [{ artifactId: "partial", metadata: { partial: true }, parts: [{ text: "So far" }] }],
  });
  expect(wordsOf(stopped)).toContain("stopped by a limit (max_turns)");

  const degraded = await (await peerOf(server, "team", await server.admit("team"))).send("Go");
  expect(degraded).toMatchObject({ status: { state: "TASK_STATE_COMPLETED" }, metadata: { degraded: true } });
  expect(wordsOf(degraded)).toContain("did not complete");

  const failed = await (await peerOf(server, "billing", await server.admit("billing"))).send("Go");
  expect([failed.status.state, failed.artifacts]).toEqual(["TASK_STATE_FAILED", undefined]);
  expect(JSON.stringify([degraded, failed])).not.toContain("inner detail");
});

test("with direct replies, only a blocking send that took one reply comes back as a message", async () => {
  const solo = ({ brief, turn }) => (brief === "Look" && turn === 0 ? call("look") : "Hi");
  const rig = await setUp({ agents: ({ tool }) => ({ solo: { tools: [tool("look")] } }), replies: { solo } });
  const { rpc } = await served(rig, "solo", { direct_replies: true });
  const send = async (...given) => (await rpc("SendMessage", saying(...given))).result;
  const { message } = await send("Hello", { contextId: "talk" });
  expect(message).toMatchObject({ role: "ROLE_AGENT", contextId: "talk", parts: [{ text: "Hi" }] });
  expect(message.taskId).toBeUndefined();
  expect([await send("Look"), await send("Hello", AT_ONCE)].flatMap(Object.keys)).toEqual(["task", "task"]);
});

test("tasks are listed by latest change, in pages, by state, context and time", async () => {
  const solo = ({ brief, turn }) => (turn > 0 ? "Done" : { Ask: ask("Which?"), Pay: call("pay"), Say: "Said" }[brief]);
  const agents = ({ tool }) => ({ solo: { ask_user: true, tools: [tool("pay", GATED)] } });
  const { peer } = await served(await setUp({ agents, replies: { solo } }));
  const made = [];
  for (const text of ["Ask", "Ask", "Pay", "Say"]) made.push(await peer.send(text));
  const [answered, asking, paying, said] = made.map(({ id }) => id);
  const { status } = await peer.send("This", { taskId: answered });
  const ids = async (query) => (await peer.list(query)).tasks.map(({ id }) => id);

  const page = await peer.list({ pageSize: 3 });
  expect(page).toMatchObject({ totalSize: 4, tasks: [{ id: answered }, { id: said }, { id: paying }] });
  expect(page.tasks[0].artifacts).toBeUndefined();
  expect(await peer.list({ pageToken: page.nextPageToken })).toMatchObject({
    totalSize: 4,
    nextPageToken: "",
    tasks: [{ id: asking }],
  });
  expect(await ids({ status: TaskState.TASK_STATE_INPUT_REQUIRED })).toEqual([asking]);
  expect(await ids({ status: TaskState.TASK_STATE_AUTH_REQUIRED })).toEqual([paying]);
  expect(await ids({ status: TaskState.TASK_STATE_REJECTED })).toEqual([]);
  expect(await ids({ statusTimestampAfter: status.timestamp })).toEqual([answered]);
  expect((await peer.list({ contextId: made[3].contextId, includeArtifacts: true })).tasks.map(answerOf)).toEqual([
    "Said",
  ]);
});

test("vars come from metadata, and cannot change those that the token pins", async () => {
  const rig = await echoAgent({
    agents: { solo: { system_prompt: "You are solo. Serve {vars.shop} in {vars.tongue}." } },
  });
  const { peer, rpc } = await served(rig, "solo", { vars: { shop: "acme" } });
  await peer.send("Go", { metadata: { vars: { tongue: "Welsh" } } });
  expect(rig.model.requests[0].body.messages[0].content).toContain("Serve acme in Welsh.");
  const send = (vars) => rpc("SendMessage", saying("Go", { metadata: { vars } }));
  expect((await send({ shop: "other", tongue: "Welsh" })).status).toBe(403);
  expect((await send({})).error.message).toContain("needs a value for tongue");
  expect(rig.model.requests).toHaveLength(1);
});

test("the handler works with no HTTP, and data alone meets a workflow's input schema", async () => {
  const input_schema = { type: "object", properties: { order: { type: "number" } }, required: ["order"] };
  const steps = [{ id: "look", member: "solo", input: { order: "input.order" } }];
  const members = ["solo", "friend"].map((alias) => ({ alias, agent: alias }));
  const rig = await echoAgent({ team: { members, orchestration: { mode: "workflow", input_schema, steps } } });
  const service = await openService({ dir: rig.dir, env: {} }, () => {});
  onTestFinished(() => service.close());
  const { access } = service.as(createOperator("cli"));
  const exposure = await access.expose({ name: "team", direct_replies: false });
  await access.addGrant("team", { agent: "friend" });
  const client = service.as(await access.findAgentCaller("friend"));
  const handler = createHandler({ service, client, team: "team" }, exposure);
  const send = (data) => handler.sendMessage(SendMessageRequest.fromJSON(saying([{ data }])), new ServerCallContext());
  expect((await send({ order: 1042 })).artifacts[0].parts[0].content.value).toContain("1042");
  await expect(send({ order: "x" })).rejects.toMatchObject({ code: "usage" });
});

test("a page goes on where the one before ended, though that one's last task has changed since", async () => {
  const { peer } = await served(await askingAgent());
  const [oldest, middle] = [await peer.send("One"), await peer.send("Two"), await peer.send("Three")];
  const { nextPageToken: pageToken } = await peer.list({ pageSize: 2 });
  await peer.cancel(middle.id);
  expect(await peer.list({ pageToken })).toMatchObject({ totalSize: 3, tasks: [{ id: oldest.id }] });
});
