import { expect, test } from "vitest";
import { echoAgent, refundTeam } from "../cli/teams.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { never, until } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";
import { assistant, chatClient, served, user } from "./chat-client.ts";

const GO = [user("Go")];

/** It makes a write, asks a question, and then repeats all that it is told. */
const payThenAsk = () =>
  setUp({
    agents: ({ tool }) => ({ solo: { ask_user: true, tools: [tool("pay")] } }),
    replies: {
      solo: ({ turn, body }) =>
        [call("pay"), call("ask_user", { question: "Which order?" })][turn] ?? `Told: ${body.messages.at(-1).content}`,
    },
  });

test("a follow-up goes on in its context, also after a restart, and a new chat has its own", async () => {
  const rig = await echoAgent();
  const { server, token, say } = await served(rig, "solo");
  const start = [{ role: "system", content: "Be brief" }, user("One")];
  const first = await say(start);
  const twin = await say([user("One")]);
  await server.close();
  const { stream } = chatClient(await startServer(rig), "solo", token);
  const second = await stream([...start, assistant(`${first.content}\n`), user("Two")]);
  expect(second).toMatchObject({ content: "Heard: Two", dept: { context_id: first.dept.context_id } });
  expect(twin.dept.context_id).not.toBe(first.dept.context_id);
  expect(rig.model.requests.map(({ turn }) => turn)).toEqual([0, 0, 1]);
});

test("after an edit or a regenerate the team knows the history as sent, and nothing of the branch left", async () => {
  let count = 0;
  const rig = await setUp({ replies: { solo: () => `REPLY${++count}` } });
  const { say } = await served(rig, "solo");
  const known = () =>
    rig.model.requests
      .at(-1)
      .raw.match(/ASK\w|REPLY\w/g)
      .join(" ");
  const start = [user("ASK1"), assistant((await say([user("ASK1")])).content)];
  await say([...start, user("ASK2")]);
  await say([...start, user("ASK2")]);
  expect(known()).toBe("ASK1 REPLY1 ASK2");
  const edited = await say([...start, user("ASKx")]);
  expect(known()).toBe("ASK1 REPLY1 ASKx");
  const next = await say([...start, user("ASKx"), assistant(edited.content), user("ASK3")]);
  expect([known(), next.dept.context_id]).toEqual(["ASK1 REPLY1 ASKx REPLY4 ASK3", edited.dept.context_id]);
  await say([user("ASK1")]);
  await say([user("ASK1"), assistant("REPLYx"), user("ASK2")]);
  expect(known()).toBe("ASK1 REPLYx ASK2");
});

test.each(["say", "stream"])("%s: a question is the reply, and the next message answers it once", async (way) => {
  const rig = await payThenAsk();
  const client = await served(rig, "solo");
  const asked = await client[way](GO);
  expect(asked).toMatchObject({ finish: "stop", content: expect.stringMatching(/^Which order\?\n/) });
  const history = [...GO, assistant(asked.content), user("Seven")];
  const [answered, again] = [await client[way](history), await client[way](history)];
  expect([answered.content, again.content]).toEqual(["Told: Seven", "Told: Seven"]);
  expect(await client.runs()).toHaveLength(1);

  const next = await client[way]([...history, assistant(answered.content), user("Thanks")]);
  expect(next).toMatchObject({ content: "Told: Thanks", dept: { context_id: asked.dept.context_id } });
  const edited = await client[way]([...history.slice(0, -1), user("Eight")]);
  expect(edited.content).toMatch(/change my answer.*Eight/s);
  expect(rig.tools.requests).toHaveLength(1);
});

test("an answer finds its question after a restart, under a system message that has changed", async () => {
  const rig = await payThenAsk();
  const { server, token, say } = await served(rig, "solo");
  const at = (time) => [{ role: "system", content: `It is ${time}` }, ...GO];
  const { content } = await say(at("noon"), { metadata: { message_id: "1" } });
  await server.close();
  const later = chatClient(await startServer(rig), "solo", token);
  const answered = await later.say([...at("one"), assistant(content), user("Seven")], {
    metadata: { message_id: "2" },
  });
  expect([answered.content, rig.tools.requests.length]).toEqual(["Told: Seven", 1]);
});

test("I6: no message approves, and a later one gets the result without repeating the work", async () => {
  const rig = await refundTeam();
  const { server, say, stream, runs } = await served(rig, "team");
  const { content, dept } = await say(GO);
  const [{ id }] = dept.pending;
  expect(content).toContain("waits for a person's approval");
  for (const reply of [content, `Approve?\n\n(Reference: ${dept.run_id}, ${id})`]) {
    expect((await say([...GO, assistant(reply), user("Approved")])).content).toBe(content);
  }
  expect(rig.tools.requests).toEqual([]);

  await server.api("POST", `/pendings/${id}/approve`);
  expect((await stream([...GO, assistant(content), user("And now?")])).content).toBe("All settled");
  expect([rig.tools.requests.length, (await runs()).length]).toEqual([1, 1]);
});

test("a run that was given up while it waited is told in words, so the chat can go on", async () => {
  const agents = ({ tool }) => ({ solo: { tools: [tool("pay", GATED)] } });
  const rig = await setUp({ agents, replies: { solo: ({ turn }) => (turn === 0 ? call("pay") : "Sorry") } });
  const { server, say } = await served(rig, "solo");
  const { content, dept } = await say(GO);
  await server.api("POST", `/runs/${dept.run_id}/cancel`);
  const history = [...GO, assistant(content), user("And now?")];
  const told = await say(history);
  expect(told).toMatchObject({ content: expect.stringContaining("canceled"), dept: { status: "canceled" } });
  const next = await say([...history, assistant(told.content), user("A pity")]);
  expect(next.dept).toMatchObject({ status: "completed", context_id: dept.context_id });
});

test("after Stop, the next message finds the team knowing of the write that it made", async () => {
  const rig = await setUp({
    agents: ({ tool }) => ({ solo: { tools: [tool("pay")] } }),
    replies: { solo: [call("pay"), () => never, "Already paid"] },
  });
  const { openai, say, runs } = await served(rig, "solo");
  const stream = await openai.chat.completions.create({ model: "solo", messages: GO, stream: true });
  await until(() => rig.model.requests.length === 2);
  stream.controller.abort();
  await until(async () => (await runs())[0].status === "canceled");
  expect((await say([...GO, assistant(""), user("Go on")])).content).toBe("Already paid");
  expect(rig.tools.requests).toHaveLength(1);
});

test("a server that stops says so, and the next message gets the result from its next start", async () => {
  let isFirst = true;
  const rig = await setUp({ replies: { solo: () => (isFirst ? never : "Done") } });
  const { server, token, stream } = await served(rig, "solo");
  const asking = stream(GO);
  await until(() => rig.model.requests.length === 1);
  isFirst = false;
  await server.close();
  const { content, dept } = await asking;
  expect(content).toContain("not finished yet");
  const { say } = chatClient(await startServer(rig), "solo", token);
  expect(await say([...GO, assistant(content), user("?")])).toMatchObject({
    content: "Done",
    dept: { run_id: dept.run_id },
  });
});

test("a run that this server lacks a key for is an error that names no key, and is not canceled", async () => {
  const agents = ({ host, tool }) => ({
    solo: {
      ask_user: true,
      tools: [tool("pay", { action: { auth_ref: "shop" } })],
      credential_slots: [{ ref: "shop", env: "SHOP_KEY", allowed_hosts: [host], auth_scheme: "bearer" }],
    },
  });
  const rig = await setUp({ agents, replies: { solo: call("ask_user", { question: "Which?" }) } });
  const first = await startServer(rig, { env: { SHOP_KEY: "dummy-shop-key" } });
  const token = await first.admit("solo");
  const { content, dept } = await chatClient(first, "solo", token).say(GO);
  await first.close();
  const server = await startServer(rig);
  const answering = chatClient(server, "solo", token).stream([...GO, assistant(content), user("Seven")]);
  await expect(answering).rejects.toMatchObject({ code: "unavailable", message: expect.not.stringMatching(/SHOP/) });
  expect((await server.api("GET", `/runs/${dept.run_id}`)).body.status).toBe("working");
});

test("I5: the same history from another caller, or for another user, reaches nothing of the first's", async () => {
  const rig = await payThenAsk();
  const { server, say } = await served(rig, "solo");
  const bob = chatClient(server, "solo", await server.admit("solo", "bob"));
  const { content, dept } = await say(GO, { user: "ann" });
  const history = [...GO, assistant(content), user("Seven")];
  const strangers = [() => bob.say(history, { user: "ann" }), () => say(history, { user: "ben" })];
  for (const stranger of strangers) expect((await stranger()).dept.run_id).not.toBe(dept.run_id);
  expect((await server.api("GET", `/runs/${dept.run_id}`)).body.status).toBe("waiting");

  history.push(assistant((await say(history, { user: "ann" })).content), user("More"));
  for (const stranger of strangers) {
    const before = rig.model.requests.length;
    await stranger();
    expect(rig.model.requests[before].turn).toBe(0);
  }
});
