import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { startRun } from "../../src/engine/start.ts";
import { openQueue } from "../notify/rig.ts";
import { openOperator } from "../people/rig.ts";
import { shiftWallClock } from "../rig/clock.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";
import { deliver, GITHUB, HOOK_SECRET } from "../rig/webhooks.ts";
import { serveDesk } from "./overview-rig.ts";

const DAY_MS = 86_400_000;

test("runs are grouped by cause, until a retry or a fork goes well, and a trial is never among them", async () => {
  const { rig, provider, post, run, read } = await serveDesk();
  const { worker } = await openQueue(rig, {});
  const trial = await startRun(worker, "desk", "locked", {}, { trial: { of: "doctor", reach: "everything" } });
  expect((await trial.result()).status).toBe("failed");
  expect(await read()).toMatchObject({ has_agent: true, has_model: true, last_run_at: null, troubles: { groups: [] } });

  const [first, second] = [await run("locked"), await run("locked")];
  await run("filtered");
  await run("label", { limits: { max_turns: 1 } });
  await run("label");
  expect((await read()).troubles.groups).toMatchObject([
    { status: "degraded", code: "write_failed", count: 1 },
    { status: "stopped", code: "max_turns", member: "desk", count: 1 },
    { status: "failed", code: "content_filter", count: 1 },
    { code: "model_error", http_status: 401, count: 2, run_id: second.run_id, message: second.reason.message },
  ]);

  provider.isMended = true;
  await post(`/runs/${second.run_id}/retry`);
  expect((await read()).troubles.groups.at(-1)).toMatchObject({ http_status: 401, count: 1, run_id: first.run_id });
  await post(`/runs/${first.run_id}/fork`, { task: "desk" });
  expect((await read()).troubles.groups.map(({ code }) => code)).not.toContain("model_error");
});

test("a failure asks for attention for a day, then only until the team does well, and is gone after a week", async () => {
  const { rig, read } = await serveDesk();
  const runAgo = async (days, input) => {
    shiftWallClock(-days * DAY_MS);
    await rig.run(input);
    vi.useRealTimers();
  };
  const listOpen = async () => (await read()).troubles.groups.map((one) => [one.code, one.needs_attention]);
  await runAgo(8, "filtered");
  await runAgo(3, "locked");
  expect(await listOpen()).toEqual([["model_error", true]]);
  await rig.run("filtered");
  await rig.run("fine");
  expect(await listOpen()).toEqual([
    ["content_filter", true],
    ["model_error", false],
  ]);
});

test("each reader is told which pendings are theirs, by the rules that judge a decision", async () => {
  const { rig, server, post, run, read } = await serveDesk();
  const { token: maria } = await (await openOperator(rig)).access.createToken({ name: "maria", role: "admin" });
  const [oldest, , own] = [await run("refund"), await run("refund"), await run("credit", {}, maria)];
  const other = await run("credit");
  const listGroups = async (token) => (await read(token)).waiting.map((one) => [one.tool, one.count, one.is_mine]);

  expect((await read()).waiting[0]).toMatchObject({ name: "desk", kind: "approval", pending_id: oldest.pending[0].id });
  expect((await read(maria)).waiting.slice(1)).toMatchObject([
    { is_mine: false, pending_id: own.pending[0].id },
    { is_mine: true, pending_id: other.pending[0].id },
  ]);
  const approver = await server.tokenFor("approver");
  expect((await read(approver)).waiting).toMatchObject([
    { is_mine: true, count: 2 },
    { is_mine: false, deciders: [] },
    { is_mine: false, deciders: ["maria"] },
  ]);
  await post(`/pendings/${oldest.pending[0].id}/deny`);
  expect((await listGroups(await server.tokenFor("viewer")))[0]).toEqual(["refund", 1, false]);
});

test("it gives the day's spending and the fullest quotas, with what is assumed apart", async () => {
  const { server, run, read } = await serveDesk({ project: { max_daily_usd: 10 } });
  const [shop, app] = [await server.admit("desk", "shop"), await server.admit("desk", "app", { max_daily_usd: 0.5 })];
  for (const token of [shop, shop, app]) await run("dear", {}, token);
  const { assumed_usd } = await run("uncounted", {}, shop);

  expect(assumed_usd).toBeGreaterThan(0);
  expect((await read()).spending).toMatchObject({
    used_usd: expect.closeTo(1.35 + assumed_usd, 8),
    assumed_usd,
    max_daily_usd: 10,
    quotas: [
      { caller: "app", used_usd: 0.45, assumed_usd: 0, max_daily_usd: 0.5, target: { kind: "agent", name: "desk" } },
      { caller: "shop", assumed_usd, max_daily_usd: 20 },
    ],
  });
});

test("it names the next, paused and refused triggers, missing keys, faulty files and undelivered notices", async () => {
  const schedule = (cron) => ({ run: "desk", schedule: cron, timezone: "UTC", input: '"fine"' });
  const { rig, server, run, read } = await serveDesk({
    env: { HOOK_SECRET },
    project: {
      channels: { mail: { type: "email", url_env: "SMTP_URL", from: "a@example.com" } },
      notify: [{ on: ["pending"], channel: "mail" }],
    },
    files: {
      "triggers/leap.yaml": schedule("0 0 29 2 *"),
      "triggers/idle.yaml": schedule("0 0 29 2 *"),
      "triggers/ticket.yaml": { run: "desk", webhook: GITHUB, input: "body.text" },
    },
  });
  await server.api("POST", "/triggers/idle/pause");
  for (const id of [1, 2]) await deliver(server, "ticket", { id });
  await run("credit");
  writeFiles(rig.dir, { "agents/broken.yaml": "system_promt: Hi\n" });
  const overview = await until(async () => [await read()].find(({ files }) => files.length > 0));

  expect(overview).toMatchObject({
    triggers: {
      next: [{ name: "leap", next_at: expect.stringContaining("-02-29T00:00") }],
      paused: [{ name: "idle" }],
      missed: [{ name: "ticket", count: 2, is_refused: true, note: expect.stringContaining("input") }],
    },
    keys: [{ name: "SMTP_URL", used_by: ["mail"] }],
    files: [{ file: "agents/broken.yaml", kind: "agent", name: "broken", line: 1 }],
    undelivered: [{ channel: "mail", count: 1, error: expect.stringContaining("Nobody who may decide") }],
  });
});

test("a project says whether it has an agent, and a model with its key", async () => {
  const lab = { base_url: "http://127.0.0.1:9/v1", api_key_env: "LAB_KEY", free: true };
  const { api } = await startServer({
    dir: makeFolder({ "dept.yaml": { model: "lab/a", providers: { lab }, store: "runs.db" } }),
  });
  expect((await api("GET", "/overview")).body).toMatchObject({ has_agent: false, has_model: false });
  expect((await api("PUT", "/keys/LAB_KEY", { body: { value: "dummy-key-for-the-lab" } })).body.detail).toBeUndefined();
  expect((await api("GET", "/overview")).body).toMatchObject({ has_agent: false, has_model: true, keys: [] });
});

test("any admin sets or lowers the daily cap, only the server's own raises it, and dept.yaml keeps its comments", async () => {
  const dir = makeFolder({ "dept.yaml": "# Ours\ntimezone: UTC\n" });
  const server = await startServer({ dir });
  const token = await server.tokenFor("admin", "maria");
  const set = (max_daily_usd, as) => server.api("PUT", "/daily-cap", { token: as, body: { max_daily_usd } });
  const statuses = [];
  for (const [usd, as] of [[5, token], [4, token], [6, token], [-1], [0], [7]])
    statuses.push((await set(usd, as)).status);
  expect(statuses).toEqual([200, 200, 403, 400, 200, 200]);
  expect(readFileSync(join(dir, "dept.yaml"), "utf8")).toBe("# Ours\ntimezone: UTC\nmax_daily_usd: 7\n");
  expect((await server.api("GET", "/overview")).body.spending.max_daily_usd).toBe(7);

  const empty = await startServer({ dir: makeFolder() });
  expect((await empty.api("PUT", "/daily-cap", { body: { max_daily_usd: 2 } })).body).toEqual({ max_daily_usd: 2 });
});
