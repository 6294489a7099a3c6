import { expect, onTestFinished, test } from "vitest";
import { openWorker } from "../../src/engine/open.ts";
import { startRun } from "../../src/engine/start.ts";
import { refundTeam } from "../cli/teams.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { gate, until } from "../rig/server.ts";
import { changeStore } from "../rig/store.ts";
import { MAIL, notifying, openOperator, openQueue, PUBLIC_URL, refusal, startMailServer } from "./rig.ts";

const listAll = (operator, status?) => operator.notifications.list({ limit: 1000, status });

test("a pending that was opened with no server up is mailed once by two servers, and nothing from before the rule is", async () => {
  const mail = await startMailServer();
  const env = { SMTP_URL: mail.url };
  const rig = await refundTeam({ env });
  await rig.run();
  rig.redefine({ project: notifying() });
  const { result } = await rig.run();
  const [server] = await Promise.all([startServer(rig, { env }), startServer(rig, { env })]);
  const listed = await until(async () => (await server.api("GET", "/notifications?status=sent")).body.notifications[0]);

  const [pending] = result.pending;
  expect(listed).toMatchObject({ event: "pending", to: "ops@example.com", pending_id: pending.id, error: null });
  expect((await server.api("GET", "/notifications")).body.notifications).toHaveLength(1);
  expect(mail.messages).toMatchObject([{ subject: "[Dept] team: billing needs approval for refund" }]);
  expect(mail.messages[0].text).toContain(`${PUBLIC_URL}/inbox/${result.pending[0].id}`);
  expect(mail.messages[0].text).toContain(`> POST ${pending.request.url}`);
  expect(mail.messages[0].text).toContain(`> ${pending.request.body}`);

  await server.send("GET", `/inbox/${result.pending[0].id}`);
  expect((await server.api("GET", `/pendings/${pending.id}`)).body.decision).toBeUndefined();
});

test("the first of a burst goes at once, and the rest wait for digests that name every pending", async () => {
  const mail = await startMailServer();
  const env = { SMTP_URL: mail.url };
  const refunds = (count) => Array.from({ length: count }, (_, amount) => call("refund", { amount }));
  const rig = await setUp({
    env,
    project: notifying({ group_secs: 600 }),
    agents: ({ tool }) => ({ solo: { tools: [tool("refund", { approval: "human" })] } }),
    replies: { solo: ({ body }) => ({ calls: refunds(Number(body.messages.at(-1).content)) }) },
  });
  const { worker, handler, takeJob } = await openQueue(rig, env);
  const ask = async (count) => (await startRun(worker, "solo", `${count}`, {})).result();
  const aboutTenMinutes = { waitMs: expect.closeTo(600_000, -6) };
  await ask(1);
  await handler.work(await takeJob());
  expect(mail.messages).toHaveLength(1);

  await ask(20);
  const second = await takeJob();
  await expect(handler.work(second)).rejects.toMatchObject(aboutTenMinutes);
  await Promise.all([ask(20), ask(20)]);
  await handler.work(second);
  const third = await takeJob();
  await expect(handler.work(third)).rejects.toMatchObject(aboutTenMinutes);
  await changeStore(rig, "UPDATE notifications SET sent_at = sent_at - 600000");
  await handler.work(third);

  expect(await takeJob()).toBeUndefined();
  expect(mail.messages.slice(1).map(({ subject }) => subject)).toEqual([
    "[Dept] 50 notifications, 50 to decide",
    "[Dept] 10 notifications, 10 to decide",
  ]);
  const named = mail.messages.flatMap(({ text }) => [...text.matchAll(/dept approve (\w+)/g)].map(([, id]) => id));
  expect(named.sort()).toEqual((await worker.store.pendings({})).map(({ id }) => id).sort());
});

test("a channel that hangs holds up no other, a refusal that may pass is tried again, and a final one is on show", async () => {
  const released = gate();
  const stuck = await startMailServer({ onMessage: () => released });
  let tries = 0;
  let isKnown = false;
  const mail = await startMailServer({
    onRcptTo({ address }, _session, done) {
      if (address === "gone@example.com") return done(isKnown ? null : refusal(550, "No such user"));
      return done(tries++ === 0 ? refusal(451, "Greylisted") : null);
    },
  });
  const env = { SMTP_URL: mail.url, STUCK_URL: stuck.url };
  const many = Array.from({ length: 20 }, (_, index) => `${index}@example.com`);
  const notify = [
    { on: ["pending"], channel: "stuck", to: many },
    { on: ["pending"], channel: "mail", to: ["ops@example.com", "gone@example.com"] },
  ];
  const channels = { mail: MAIL, stuck: { ...MAIL, url_env: "STUCK_URL" } };
  const rig = await refundTeam({ env, project: { channels, notify } });
  await rig.run();
  const server = await startServer(rig, { env });
  const list = async (status) => (await server.api("GET", `/notifications?status=${status}`)).body.notifications;

  expect(await until(async () => (await list("sent"))[0])).toMatchObject({ to: "ops@example.com", error: null });
  expect(tries).toBe(2);
  const [failed] = await list("failed");
  expect(failed).toMatchObject({ to: "gone@example.com", error: expect.stringContaining("550 No such user") });
  expect(server.logs).toContainEqual(expect.objectContaining({ level: "error", to: "gone@example.com" }));

  isKnown = true;
  released.open();
  expect((await server.api("POST", "/notifications/retry", { body: { id: failed.id } })).body).toEqual({ queued: 1 });
  await until(async () => (await list("sent")).length === 22);
  expect(stuck.messages).toHaveLength(20);
});

test("a run whose definitions cannot be read is told of without its request, and holds up no other", async () => {
  const mail = await startMailServer();
  const env = { SMTP_URL: mail.url };
  const rig = await setUp({
    env,
    project: notifying(),
    agents: ({ tool }) => ({ solo: { tools: [tool("lookup", { approval: "human", action: { method: "GET" } })] } }),
    replies: { solo: call("lookup", { name: "Ann Example" }), broken: { status: 400, error: "Ann Example" } },
  });
  const dept = await rig.open();
  for (const team of ["solo", "broken"]) await (await dept.run(team, "Go")).result();
  await changeStore(rig, "UPDATE definitions SET json = '{}'");
  const { handler, takeJob } = await openQueue(rig, env);
  await handler.work(await takeJob());
  expect(mail.messages).toMatchObject([{ subject: "[Dept] 2 notifications, 1 to decide" }]);
  expect(mail.messages[0].text).not.toContain("Ann Example");
});

test("one that fails at every try is given up with its cause, and makes way for the next", async () => {
  const rig = await refundTeam({ project: notifying({ group_secs: 0 }) });
  const { worker, handler } = await openQueue(rig, {});
  for (const input of ["One", "Two"]) await (await startRun(worker, "team", input, {})).result();
  const [job, behind] = await worker.store.jobs.take("notify", 9, []);
  expect(behind).toBeUndefined();
  await expect(handler.work(job)).rejects.toThrow("SMTP_URL is not set");
  await handler.giveUp(job.subject);

  expect(await worker.store.notifications.list({ limit: 9 })).toMatchObject([
    { status: "waiting" },
    { status: "failed", error: expect.stringMatching(/at every try.*SMTP_URL is not set/) },
  ]);
  expect(await worker.store.jobs.take("notify", 9, [])).toHaveLength(1);
});

test("a daily cap and a quota are each told of once as they run low, and once when they stop a run", async () => {
  const mail = await startMailServer();
  const env = { SMTP_URL: mail.url };
  const notify = [{ on: ["budget"], channel: "mail", to: "ops@example.com" }];
  const settings = (limits) =>
    notifying({ group_secs: 0 }, { notify, prices: { "lab/small": { input: 0, output: 100 } }, ...limits });
  const rig = await setUp({
    env,
    project: settings({ max_daily_usd: 1.1 }),
    replies: { solo: () => ({ text: "Done", usage: { prompt_tokens: 10, completion_tokens: 2000 } }) },
  });
  const operator = await openOperator(rig, env);
  const spendAll = async (origin) => {
    const worker = await openWorker({ dir: rig.dir, env });
    onTestFinished(() => worker.close());
    const counts = [];
    for (let stops = 0; stops < 2; ) {
      const { status } = await (await startRun(worker, "solo", "Go", {}, origin)).result();
      if (status === "stopped") stops++;
      counts.push((await listAll(operator)).length);
    }
    return counts;
  };

  // A run costs $0.20, and reserves most of the cap while it is at work.
  expect(await spendAll({})).toEqual([0, 0, 0, 0, 1, 2, 2]);
  rig.redefine({ project: settings({ callers: { max_daily_usd: 0.5 } }) });
  expect(await spendAll({ caller: "alice" })).toEqual([2, 3, 4, 4]);
  await operator.notifications.send();
  expect(mail.messages.map(({ subject }) => subject)).toEqual([
    "[Dept] The daily cap is nearly spent: $1.00 of $1.10",
    "[Dept] The daily cap is spent: $1.00 of $1.10",
    "[Dept] The daily quota of alice is nearly spent: $0.4000 of $0.5000",
    "[Dept] The daily quota of alice is spent: $0.4000 of $0.5000",
  ]);
});
