import { expect, test } from "vitest";
import { shiftWallClock } from "../rig/clock.ts";
import { call } from "../rig/model-server.ts";
import { until } from "../rig/server.ts";
import { deliver, GITHUB, serveHooks } from "../rig/webhooks.ts";

const ISSUE = { number: 7, title: "The parcel is late", body: "I ordered it a week ago." };
const POST = { type: "object", properties: { body: { type: "string" } }, additionalProperties: true };
let nextId = 1000;
const commented = (body, login = "desk-bot", issue = ISSUE) => ({
  action: "created",
  issue,
  comment: { id: nextId++, body, user: { login }, created_at: new Date().toUTCString() },
});

/** The model is scripted: each run posts what `write(its number)` gives. The test plays the service. */
async function serveDesk(triggers, write, action = {}) {
  let runs = 0;
  const served = await serveHooks(triggers, {
    replies: { desk: ({ results }) => (results.length > 0 ? "Posted." : call("post", write(++runs))) },
    agents: (tools) => ({ desk: { tools: [tools.tool("post", { repeatable: true, input_schema: POST, action })] } }),
  });
  const { server, rig } = served;
  const listPosts = () => rig.tools.callsOf("post").map(({ body }) => body);
  /** Gives the outcome, or the reason for a skip, once any run has posted. */
  const send = async (payload, slug = Object.keys(triggers)[0]) => {
    const before = listPosts().length;
    const { body } = await deliver(server, slug, payload);
    if (body.outcome === "started") await until(() => listPosts().length > before);
    return body.reason ?? body.outcome;
  };
  /** Sends back each post until one starts no run. Gives how many runs the echoes started, and what stopped them. */
  const echo = async (render, slug) => {
    for (let started = 0; started < 12; started++) {
      const outcome = await send(render(listPosts().at(-1)), slug);
      if (outcome !== "started") return [started, outcome];
    }
    return [12, "never"];
  };
  return { ...served, send, echo, lastPost: () => listPosts().at(-1) };
}

const writeReply = (run) => ({
  issue: 7,
  body: `We are **looking** into it & will write again.\n\nThis is reply ${run}.`,
});

test("a team's own comment starts no run, with or without a context or an input, and the customer's next one does", async () => {
  const triggers = {
    plain: {},
    threaded: { context: '"issue-" + string(body.issue.number)', input: "body.issue.body" },
    blind: { prompt: "Look at the newest issue.", input: "body.issue.number" },
  };
  const { server, send, echo, lastPost } = await serveDesk(triggers, writeReply);
  for (const slug of Object.keys(triggers)) {
    expect(await send({ action: "opened", issue: ISSUE }, slug)).toBe("started");
    expect(await echo(({ body }) => commented(body), slug), slug).toEqual([0, "own_post"]);
    const [skipped, started] = (await server.api("GET", `/triggers/${slug}`)).body.history;
    expect(skipped).toMatchObject({ outcome: "skipped", note: expect.stringContaining(started.run_id) });
    const asHtml = `<p>${lastPost()
      .body.replace("&", "&amp;")
      .replace(/\*\*(\w+)\*\*/, "<b>$1</b>")
      .replace("\n\n", "</p><p>")}</p>`;
    expect(await send(commented(asHtml), slug)).toBe("own_post");
    for (const answer of ["thanks", "12345", "👍", "?"]) {
      expect(await send(commented(`> ${lastPost().body}\r\n\r\n${answer}`, "ann"), slug), answer).toBe("started");
    }
  }
});

test("customers are heard in a thread that holds the team's replies, on an issue that the team wrote, and in a quote", async () => {
  const { send, lastPost } = await serveDesk({ desk: {} }, () => ({
    issue: 7,
    body: "Is there anything else we can do?",
  }));
  const thread = [];
  for (let turn = 0; turn < 12; turn++) {
    thread.push({ text: "yes" });
    expect(await send({ ticket: 7, thread }), `turn ${turn}`).toBe("started");
    thread.push({ text: lastPost().body });
  }
  expect(await send(commented("ok", "ann", { number: 7, body: lastPost().body }))).toBe("started");
  for (let turn = 0; turn < 4; turn++) {
    expect(await send({ id: turn, message: { text: "ok", reply_to_message: { text: lastPost().body } } })).toBe(
      "started",
    );
  }
});

test("customers are heard who press a button on the team's post, or write in a script that has no spaces", async () => {
  const { send, lastPost } = await serveDesk({ desk: {} }, (run) => ({
    body: `What shall we do with order ${run}?`,
    buttons: [{ text: "Refund", value: "refund" }],
  }));
  const showPost = () => ({ text: lastPost().body, buttons: lastPost().buttons });
  await send({ text: "It is broken." });
  const outcomes = [
    await send({ type: "block_actions", message: showPost(), actions: lastPost().buttons }),
    await send({ callback_query: { message: showPost(), data: "refund" } }),
    await send({ last_reply: lastPost().body, question: "我的订单在哪里？" }),
    await send({ message: showPost() }),
  ];
  expect(outcomes).toEqual(["started", "started", "started", "own_post"]);
});

test("a busy desk with one canned reply hears every customer, and still knows each echo", async () => {
  const canned = "Thank you, we are looking into it.";
  const { send } = await serveDesk({ desk: {} }, (run) => ({ issue: 100 + run, body: canned }));
  const issueOf = (run) => ({ number: 100 + run, title: `Trouble number ${run}` });
  for (let run = 1; run <= 12; run++) {
    const thread = [{ text: run > 1 ? canned : "Hello" }, { text: "Well?" }];
    expect(await send({ issue: issueOf(run), thread })).toBe("started");
  }
  expect(await send({ issue: issueOf(3), comment: { body: canned } })).toBe("own_post");
});

test("alerts that a team copies, and the steps of one order, are not echoes", async () => {
  const title = "The disk is almost full";
  const { send } = await serveDesk({ desk: {} }, (run) => (run <= 5 ? { title } : { order: 7 }));
  for (let host = 1; host <= 5; host++) expect(await send({ title, host })).toBe("started");
  for (const status of ["new", "paid", "packed", "sent", "delivered"]) {
    expect(await send({ order: 7, status })).toBe("started");
  }
});

test("a loop ends whatever the service adds to a post, however little the team writes, and however late the echo", async () => {
  let write = writeReply;
  const { send, echo } = await serveDesk({ desk: {} }, (run) => write(run));
  const check = async (writer, render) => {
    shiftWallClock(3_700_000);
    write = writer;
    expect(await send(commented("Where is it?", "ann"))).toBe("started");
    return echo(render);
  };
  const late = ({ body }) => {
    shiftWallClock(600_000);
    return commented(body);
  };
  expect({
    signed: await check(writeReply, ({ body }) => commented(`${body}\n--\nThe Acme support team`)),
    short: await check(
      () => ({ issue: 7, body: "Done." }),
      ({ body }) => commented(body),
    ),
    parrot: await check(
      () => ({ issue: 7, body: "Where is it?" }),
      ({ body }) => commented(body),
    ),
    richText: await check(writeReply, ({ body }) => ({
      text: body,
      blocks: body.split("**").map((text) => ({ text })),
    })),
    preview: await check(writeReply, ({ body }) => ({ text: body, snippet: `${body.slice(0, 40)}...` })),
    privateNote: await check(
      (run) => ({ ...writeReply(run), note: "This is for our own people, and longer than the reply. ".repeat(3) }),
      ({ body }) => commented(body),
    ),
    late: await check(writeReply, late),
    label: await check(
      (run) => ({ issue: 7, label: run % 2 ? "bug" : "idea" }),
      ({ label }) => ({ id: nextId++, issue: ISSUE, label }),
    ),
    autoReply: await check(writeReply, ({ body }) => commented(`Out of office, reference ${nextId}.\n${body}`, "ann")),
  }).toEqual({
    signed: [1, "own_post"],
    short: [2, "loop"],
    parrot: [2, "loop"],
    richText: [0, "own_post"],
    preview: [0, "own_post"],
    privateNote: [0, "own_post"],
    late: [2, "loop"],
    label: [9, "loop"],
    autoReply: [9, "loop"],
  });
});

test("what a body template adds is the team's too, and allow_loops lets a team start itself", async () => {
  const triggers = { desk: {}, free: { webhook: { ...GITHUB, allow_loops: true } } };
  const { send, echo, lastPost } = await serveDesk(triggers, writeReply, {
    body_template: { body: "The desk says: {body}" },
  });
  await send({ issue: ISSUE });
  expect(await echo(({ body }) => commented(body))).toEqual([0, "own_post"]);
  expect(await send(commented(lastPost().body), "free")).toBe("started");
});

test("one team may hand work to another by a post, but the two do not answer each other for ever", async () => {
  let runs = 0;
  const reply = ({ results }) => (results.length > 0 ? "Posted." : call("post", writeReply(++runs)));
  const { server, rig } = await serveHooks(
    { desk: {}, billing: { run: "billing" } },
    {
      replies: { desk: reply, billing: reply },
      agents: (tools) => ({ desk: { tools: [tools.tool("post")] }, billing: { tools: [tools.tool("post")] } }),
    },
  );
  let answer = await deliver(server, "desk", { issue: ISSUE });
  for (let turn = 0; answer.status === 202 && turn < 12; turn++) {
    const post = await until(() => rig.tools.callsOf("post")[turn]);
    answer = await deliver(server, turn % 2 ? "desk" : "billing", commented(post.body.body));
  }
  expect([runs, answer.body]).toEqual([10, { outcome: "skipped", reason: "loop" }]);
});
