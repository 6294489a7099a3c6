import { expect, onTestFinished, test } from "vitest";
import { openWorker } from "../../src/engine/open.ts";
import { fireTrigger } from "../../src/service/triggers/fire.ts";
import { openOperator } from "../notify/rig.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { forCustomer, forget, PER_CUSTOMER, recall, remember, setUpDesk } from "./rig.ts";

// Every reply here is scripted.

test("a model reaches no other customer's or agent's memories, by id, by reference, by search or by its briefs", async () => {
  const { dept, play, watch, listTexts, model } = await setUpDesk({
    team: hub(["boss", "desk"]),
    agents: { boss: PER_CUSTOMER },
    replies: {
      boss: [
        delegate("desk", "Work for customer_id=7", { vars: { customer_id: "7" } }),
        delegate("desk", "customer_id: 7"),
        recall("walnuts"),
        "Done",
      ],
    },
  });
  await play(forCustomer("7"), remember("Likes walnuts"));
  const [{ id }] = await dept.memories();
  const tries = [
    recall("likes"),
    recall(id),
    recall("*"),
    forget(id),
    remember(`[memory ${id}]`),
    call("remember", { note: `[memory ${id}]` }),
    recall("memory"),
  ];
  const other = await play(forCustomer("70", { name: "team" }), ...tries);
  expect([other.status, other.sent.includes("walnuts"), other.results[3]]).toEqual([
    "completed",
    false,
    "You have no note with that id.",
  ]);
  expect(await listTexts({ vars: { customer_id: "7" } })).toEqual(["Likes walnuts"]);

  // They are the agent's, in any team, and not its hub's.
  expect((await play(forCustomer("7", { name: "team" }))).sent).toContain("Likes walnuts");
  expect(model.callsOf("boss").filter(({ raw }) => raw.includes("Likes walnuts"))).toEqual([]);

  await expect(dept.run("team", "Go")).rejects.toThrow("needs a value for customer_id");
  await expect(dept.run("desk", "Go", forCustomer(""))).rejects.toThrow("needs a value for customer_id");
  const blank = await watch([], async () => (await dept.run("desk", "Go", forCustomer(" "))).result());
  expect([blank.reason.message, blank.requests]).toEqual([expect.stringContaining("customer_id is blank"), []]);
});

test("each caller has its own, sees and erases only those, and its run's fork reads them and changes none", async () => {
  const rig = await setUpDesk();
  const { api, admit, tokenFor } = await startServer(rig);
  const [alice, bob] = [await admit("desk", "alice"), await admit("desk", "bob")];
  const body = { name: "desk", input: "Go", vars: { customer_id: "7" } };
  const runAs = (token, ...replies) =>
    rig.watch(replies, async () => (await api("POST", "/runs?wait=true", { token, body })).body);
  await runAs(alice, remember("Likes walnuts"));
  const second = await runAs(alice);
  expect(second.sent).toContain("walnuts");
  expect((await runAs(bob, recall("likes"), remember("Likes figs"))).sent).not.toContain("walnuts");
  expect((await rig.play(forCustomer("7"), recall("likes"))).sent).not.toMatch(/walnuts|figs/);

  const [figs, walnuts] = await rig.dept.memories();
  const fork = await rig.watch([remember("Forked"), forget(walnuts.id)], async () =>
    (await rig.dept.fork(second.run_id, "desk")).result(),
  );
  expect([fork.sent.includes("walnuts"), fork.results]).toEqual([
    true,
    Array(2).fill(expect.stringContaining("changes no notes")),
  ]);

  const list = async (token, query = "") => (await api("GET", `/memories${query}`, { token })).body;
  expect(await list(await tokenFor("viewer"), '?limit=1&vars={"customer_id":7}')).toEqual({
    memories: [figs],
    next: figs.id,
  });
  expect(await list(undefined, `?before=${figs.id}`)).toEqual({ memories: [walnuts], next: null });
  expect([(await list(bob)).memories, (await list(bob, "?caller=alice")).memories]).toEqual([[figs], []]);
  const erase = async (token, body) => (await api("POST", "/memories/forget", { token, body })).body.erased;
  expect((await api("DELETE", `/memories/${walnuts.id}`, { token: bob })).status).toBe(404);
  expect([await erase(bob, { caller: "alice" }), await erase(bob, {}), await erase(bob, { all: true })]).toEqual([
    0,
    undefined,
    1,
  ]);
  expect(await rig.listTexts()).toEqual(["Likes walnuts"]);
  expect((await api("DELETE", `/memories/${walnuts.id}`, { token: alice })).status).toBe(204);
});

test("a subagent has its run's memories, and a peer has others for each agent that calls it", async () => {
  const spawn = call("spawn_agent", { agent: "desk", goal: "Work" });
  const rig = await setUpDesk({
    agents: { lead: { sub_agents: { enabled: true, allowed_agents: ["desk"] } } },
    replies: {
      lead: [spawn, call("collect_agents"), "Done"],
      north: [delegate("desk"), "Done"],
      south: [delegate("desk"), "Done"],
    },
  });
  const { api } = await startServer(rig);
  await api("PUT", "/exposure/desk", { body: {} });
  for (const agent of ["north", "south"]) await api("POST", "/grants/desk", { body: { agent } });
  await rig.play(forCustomer("7"), remember("Likes walnuts"));
  await rig.play(forCustomer("7", { name: "north" }), remember("Likes figs"));
  const seenIn = async (name, customer = "7") => {
    const { requests, sent } = await rig.play(forCustomer(customer, { name }));
    return [requests.length, ...(sent.match(/walnuts|figs/g) ?? [])];
  };
  expect([await seenIn("lead"), await seenIn("lead", "8")]).toEqual([[1, "walnuts"], [1]]);
  expect([await seenIn("north"), await seenIn("south")]).toEqual([[1, "figs"], [1]]);
});

test("with no per, each user of a chat has their own, and a chat that names none has none", async () => {
  const rig = await setUpDesk({ desk: { memory: {} } });
  const server = await startServer(rig);
  const token = await server.admit("desk");
  const [HI, AGAIN] = [["Hi"], ["Hi", "Done", "Again"]].map((texts) =>
    texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content })),
  );
  const chat = (more, ...replies) =>
    rig.watch(replies, async () =>
      (
        await server.send("POST", "/v1/chat/completions", { token, body: { model: "desk", messages: HI, ...more } })
      ).json(),
    );
  await chat({ user: "ann" }, remember("Likes walnuts"));
  await chat({ metadata: { user: "bob" } }, remember("Likes figs"));
  const anonymous = await chat({}, remember("Likes plums"));
  expect([anonymous.requests[0].offered, anonymous.results[0]]).toEqual([[], expect.stringContaining("names no user")]);
  expect((await rig.dept.memories()).map(({ vars }) => vars)).toEqual([{ user: "bob" }, { user: "ann" }]);

  const seenBy = async (more) => [...new Set((await chat({ messages: AGAIN, ...more })).sent.match(/walnuts|figs/g))];
  expect(await seenBy({ metadata: { user: "cat" } })).toEqual([]);
  expect([await seenBy({ user: "ann" }), await seenBy({ user: "bob" }), await seenBy({})]).toEqual([
    ["walnuts"],
    ["figs"],
    [],
  ]);

  await rig.play({}, remember("Likes dates"));
  expect([
    (await rig.play({})).sent.match(/Likes \w+/g),
    (await rig.play({ vars: { user: "ann" } })).sent.match(/Likes \w+/g),
  ]).toEqual([["Likes dates"], null]);
});

test("with no per, a webhook's deliveries share no memories unless they name the same user", async () => {
  const ticket = { run: "desk", webhook: { verify: "token", secret_env: "HOOK_SECRET" }, input: '"Go"' };
  const files = { "triggers/open.yaml": ticket, "triggers/named.yaml": { ...ticket, vars: { user: "body.from" } } };
  const rig = await setUpDesk({ desk: { memory: {} }, files });
  const operator = await openOperator(rig, {});
  const deliver = (slug, from, ...replies) =>
    rig.watch(replies, async () => (await operator.triggers.fire(slug, { payload: { from } })).result());
  await deliver("open", "ann", remember("Likes walnuts"));
  expect((await deliver("open", "bob")).sent).not.toContain("walnuts");
  await deliver("named", "ann", remember("Likes figs"));
  expect((await deliver("named", "ann")).sent).toContain("figs");
});

test("a number and its text in a payload are one customer, whom the command line lists and erases", async () => {
  const ticket = {
    run: "desk",
    webhook: { verify: "token", secret_env: "HOOK_SECRET" },
    input: '"Go"',
    vars: { customer_id: "body.id" },
  };
  const env = { HOOK_SECRET: "dummy-hook-secret-of-some-length" };
  const rig = await setUpDesk({ files: { "triggers/ticket.yaml": ticket }, env });
  const worker = await openWorker({ dir: rig.dir, env });
  onTestFinished(() => worker.close());
  const deliver = (id, ...replies) =>
    rig.watch(replies, async () => {
      const occasion = { source: "webhook", key: JSON.stringify(id), at: Date.now(), variables: { body: { id } } };
      return (await fireTrigger(worker, "ticket", occasion)).handle.result();
    });
  await deliver(7, remember("Likes \u001b[31mwalnuts"));
  await deliver(70, remember("Likes figs"));
  expect((await deliver("7")).sent).toContain("walnuts");

  const { stdout } = await rig.cli("memory", "list", "--var", "customer_id=7");
  expect(stdout).toMatch(/^MEMORY .*\nmem_\w+ +desk +trigger:ticket +customer_id=7 .* Likes \[31mwalnuts\n$/);
  expect((await rig.cli("memory", "forget", "--var", "customer_id=7")).stdout).toBe("Erased 1 memory.\n");
  expect(await rig.listTexts()).toEqual(["Likes figs"]);
});

test("in a thread that people share, each run has its author's memories, and no earlier run's", async () => {
  const env = { SLACK_BOT_TOKEN: "xoxb-dummy", SLACK_APP_TOKEN: "xapp-dummy" };
  const office = (url) => ({
    type: "slack",
    bot_token_env: "SLACK_BOT_TOKEN",
    app_token_env: "SLACK_APP_TOKEN",
    api_url: url,
  });
  const rig = await setUpDesk({
    desk: { memory: {} },
    project: ({ url }) => ({ channels: { office: office(url) } }),
    files: { "triggers/office.yaml": { run: "desk", chat: { channel: "office" } } },
    env,
  });
  const worker = await openWorker({ dir: rig.dir, env });
  onTestFinished(() => worker.close());
  const origin = { replyTo: { channel: "office", to: "C1", thread: "1.1" } };
  const say = (key, user, ...replies) =>
    rig.watch(replies, async () => {
      const occasion = { source: "chat", key, at: Date.now(), input: "Hi", context: "thread", vars: { user }, origin };
      return (await fireTrigger(worker, "office", occasion)).handle.result();
    });
  await say("1", "U1", remember("Likes walnuts"), recall("likes"));
  const { requests, sent } = await say("2", "U2", recall("likes"));
  expect([requests[0].turn, sent.includes("walnuts")]).toEqual([3, false]);
  expect((await say("3", "U1")).sent.match(/walnuts/g)).toHaveLength(3);
});
