import { describe, expect, onTestFinished, test } from "vitest";
import { parseSchedule } from "../../src/definitions/schedule.ts";
import { openWorker } from "../../src/engine/open.ts";
import { openFolder } from "../../src/service/folder.ts";
import { createOperator } from "../../src/service/principal.ts";
import { Service } from "../../src/service/service.ts";
import { Scheduler } from "../../src/service/triggers/scheduler.ts";
import { pruneProject } from "../../src/service/upkeep/prune.ts";
import { shiftWallClock, takeMonotonicClock } from "../rig/clock.ts";
import { call } from "../rig/model-server.ts";
import { setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";
import { changeStore, ON_SQLITE } from "../rig/store.ts";

const BERLIN = { run: "reporter", timezone: "Europe/Berlin", prompt: "Report." };
const WAITS = { reporter: [call("ask_user", { question: "Which week?" }), "Done."] };
const NOTIFY = {
  channels: { mail: { type: "email", url_env: "SMTP_URL", from: "dept@example.com" } },
  notify: [{ on: ["missed"], channel: "mail", to: "ops@example.com" }],
};
const toIso = (at) => new Date(at).toISOString().replace(":00.000Z", "Z");

/** A server's scheduler on a clock that the test sets. No job is taken: the test does each one when it is due. */
async function openScheduler(trigger, since, { replies = { reporter: ["Done."] }, ...more } = {}) {
  const files = { "triggers/report.yaml": { ...BERLIN, ...trigger } };
  const rig = await setUp({ replies, files, project: NOTIFY, ...more });
  const worker = await openWorker({ dir: rig.dir, env: {} });
  onTestFinished(() => worker.close());
  const { triggers } = worker.store;
  const scheduler = new Scheduler(worker);
  await scheduler.advance("report", Date.parse(since));
  const doJobs = async (now) => {
    do {
      await scheduler.step("report", now);
      await worker.idle();
    } while ((await triggers.listQueued("report")).length > 0 && !(await isBlocked()));
  };
  const isBlocked = async () => trigger.overlap !== "allow" && (await triggers.findOpenRun("report"));
  return {
    ...rig,
    worker,
    operator: new Service(worker).as(createOperator("cli")),
    /** It was down until this time. */
    startAt: (time) => doJobs(Date.parse(time)),
    /** It is up until this time. */
    async runUntil(time) {
      const findNext = async () => (await triggers.find("report")).next_at;
      for (let at = await findNext(); at <= Date.parse(time); at = await findNext()) await doJobs(at);
    },
    async edit(changes) {
      writeFiles(rig.dir, { "triggers/report.yaml": { ...BERLIN, ...changes } });
      await worker.refresh();
    },
    history: async () =>
      (await triggers.listFirings("report", { limit: 2000 }))
        .reverse()
        .map((one) => `${toIso(one.at)} ${one.reason ?? one.outcome}`),
    listMissed: async () => (await worker.store.notifications.list({ limit: 100 })).map(({ notice }) => notice),
  };
}

describe("Berlin's clock changes", () => {
  test("a time that the change skips fires at the next moment", async () => {
    const rig = await openScheduler({ schedule: "30 2 * * *" }, "2027-03-26T12:00Z");
    await rig.runUntil("2027-03-29T12:00Z");
    expect(await rig.history()).toEqual([
      "2027-03-27T01:30Z started",
      "2027-03-28T01:00Z started",
      "2027-03-29T00:30Z started",
    ]);
  });

  test("a time that the change repeats fires once, also on a server that starts between the two", async () => {
    const rig = await openScheduler({ schedule: "30 2 * * *" }, "2027-10-29T12:00Z");
    await rig.runUntil("2027-10-31T00:45Z");
    await rig.startAt("2027-10-31T01:10Z");
    await rig.runUntil("2027-11-01T12:00Z");
    expect(await rig.history()).toEqual([
      "2027-10-30T00:30Z started",
      "2027-10-31T00:30Z started",
      "2027-11-01T01:30Z started",
    ]);
    expect(rig.model.requests).toHaveLength(3);
  });

  test.each(["2027-03-27T22:00Z", "2027-10-30T22:00Z"])(
    "from any moment after %s, a schedule has the same times",
    async (day) => {
      const from = Date.parse(day);
      const to = from + 6 * 3_600_000;
      for (const expression of [
        "30 2 * * *",
        "0 2,3 * * *",
        "15,45 2 * * *",
        "0 * * * *",
        "*/20 * * * *",
        "*/20 2 * * *",
      ]) {
        const schedule = await parseSchedule(expression, "Europe/Berlin");
        const times = schedule.listFirst(from, to + 86_400_000, 1000);
        for (let at = from; at < to; at += 5 * 60_000) {
          expect(toIso(schedule.findNext(at)), `${expression} after ${toIso(at)}`).toBe(
            toIso(times.find((one) => one > at)),
          );
        }
        expect(schedule.listLast(from, to, 1000)).toEqual(times.filter((one) => one <= to));
      }
    },
  );

  test("an hourly schedule keeps its pace through both", async () => {
    const schedule = await parseSchedule("0 * * * *", "Europe/Berlin");
    for (const from of [Date.parse("2027-03-27T22:00Z"), Date.parse("2027-10-30T22:00Z")]) {
      const hours = schedule.listFirst(from, from + 5 * 3_600_000, 100).map((at) => (at - from) / 3_600_000);
      expect(hours).toEqual([0, 1, 2, 3, 4, 5]);
    }
  });
});

describe("a week of downtime", () => {
  const week = [4, 5, 6, 7, 8, 9, 10].map((day) => `2027-01-${String(day).padStart(2, "0")}T07:00Z`);
  test.each([
    [undefined, [...Array(6).fill("downtime"), "started"]],
    ["all", Array(7).fill("started")],
    ["none", Array(7).fill("downtime")],
  ])("with catch_up: %s", async (catch_up, endings) => {
    const rig = await openScheduler({ schedule: "0 8 * * *", catch_up }, "2027-01-03T12:00Z");
    await rig.startAt("2027-01-10T12:00Z");
    await rig.runUntil("2027-01-11T12:00Z");
    expect(await rig.history()).toEqual([
      ...week.map((at, day) => `${at} ${endings[day]}`),
      "2027-01-11T07:00Z started",
    ]);
    const skipped = endings.filter((ending) => ending === "downtime").length;
    expect(rig.model.requests).toHaveLength(8 - skipped);
    expect(await rig.listMissed()).toMatchObject(skipped ? [{ trigger: "report", count: skipped }] : []);
  });

  test("of a schedule for every second, the record is short and names the first", async () => {
    const rig = await openScheduler({ schedule: "* * * * * *" }, "2027-01-03T11:59:59Z");
    await rig.startAt("2027-01-10T12:00:00.999Z");
    const history = await rig.history();
    expect([history.length, history[0], history.at(-1)]).toEqual([
      101,
      "2027-01-03T12:00Z downtime",
      "2027-01-10T12:00Z started",
    ]);
  });

  test("the run that is made up for is told the whole time since the last one", async () => {
    const input = { from: "string(trigger.previous)", to: "string(trigger.at)" };
    const rig = await openScheduler({ schedule: "0 8 * * *", prompt: undefined, input }, "2027-01-02T12:00Z");
    await rig.runUntil("2027-01-03T12:00Z");
    await rig.startAt("2027-01-10T12:00Z");
    const asked = rig.model.requests.map(({ body }) => body.messages.at(-1).content.match(/\d\d(?=T07)/g));
    expect(asked).toEqual([
      ["02", "03"],
      ["03", "10"],
    ]);
  });

  test("a run that is fired by hand takes nothing from the next one's span", async () => {
    const trigger = { schedule: "0 0 1 1 *", timezone: "UTC", prompt: undefined, input: "string(trigger.previous)" };
    const year = new Date().getUTCFullYear();
    const rig = await openScheduler(trigger, new Date().toISOString());
    await (await rig.operator.triggers.fire("report")).result();
    await rig.runUntil(`${year + 1}-01-02T00:00Z`);
    const asked = rig.model.requests.map(({ body }) => body.messages.at(-1).content);
    expect(asked).toEqual(Array(2).fill(`${year}-01-01T00:00:00.000Z`));
  });

  test("a real server makes up for it as it starts, and a second one adds nothing", async () => {
    const files = { "triggers/report.yaml": { ...BERLIN, schedule: "0 8 * * MON" } };
    const rig = await setUp({ replies: { reporter: ["Done."] }, files, project: ON_SQLITE });
    const show = async (api) => (await api("GET", "/triggers/report")).body;
    shiftWallClock(Date.parse("2027-01-03T12:00Z") - Date.now());
    const first = await startServer(rig);
    const { store } = await openWorker({ dir: rig.dir, env: {} });
    await until(() => store.triggers.find("report")).finally(() => store.close());
    await first.close();
    shiftWallClock(9 * 86_400_000);
    const [{ api }] = [await startServer(rig), await startServer(rig)];
    await until(async () => (await show(api)).last?.outcome === "started");
    await until(() => rig.model.requests.length > 0);
    expect(await show(api)).toMatchObject({
      next_at: "2027-01-18T07:00:00.000Z",
      history: [
        { at: "2027-01-11T07:00:00.000Z", outcome: "started" },
        { at: "2027-01-04T07:00:00.000Z", reason: "downtime" },
      ],
    });
    expect((await api("GET", "/runs")).body.runs).toMatchObject([{ caller: "trigger:report" }]);
  });
});

describe("an edited schedule", () => {
  test("counts from the edit, and fires neither at its old time nor for the past", async () => {
    const rig = await openScheduler({ schedule: "0 8 * * *", catch_up: "all" }, "2027-01-03T12:00Z");
    await rig.runUntil("2027-01-04T12:00Z");
    await rig.edit({ schedule: "0 9,15 * * *", catch_up: "all" });
    await rig.startAt("2027-01-04T12:00Z");
    await rig.runUntil("2027-01-05T12:00Z");
    expect(await rig.history()).toEqual([
      "2027-01-04T07:00Z started",
      "2027-01-04T14:00Z started",
      "2027-01-05T08:00Z started",
    ]);
  });

  test("in an outage leaves what was missed on record, and a new zone is an edit", async () => {
    const rig = await openScheduler({ schedule: "0 8 * * *" }, "2027-01-03T12:00Z");
    await rig.edit({ schedule: "0 8 * * *", timezone: "UTC" });
    await rig.startAt("2027-01-04T12:00Z");
    await rig.runUntil("2027-01-05T12:00Z");
    expect(await rig.history()).toEqual(["2027-01-04T07:00Z edited", "2027-01-05T08:00Z started"]);
    expect(await rig.listMissed()).toHaveLength(1);
  });

  test("loses nothing by an edit of anything but its times", async () => {
    const rig = await openScheduler({ schedule: "0 8 * * *" }, "2027-01-03T12:00Z");
    await rig.edit({ schedule: "0  8 * * * ", prompt: "Report briefly." });
    await rig.startAt("2027-01-04T12:00Z");
    expect(await rig.history()).toEqual(["2027-01-04T07:00Z started"]);
    expect(rig.model.requests[0].body.messages.at(-1).content).toContain("briefly");
  });

  test("with an error keeps its times, and each is refused on record and told", async () => {
    const rig = await openScheduler({ schedule: "0 8 * * *" }, "2027-01-03T12:00Z");
    await rig.edit({ schedule: "0 88 * * *" });
    await rig.runUntil("2027-01-04T12:00Z");
    expect(await rig.history()).toEqual(["2027-01-04T07:00Z definition"]);
    expect(await rig.listMissed()).toMatchObject([{ cause: expect.stringContaining("triggers/report.yaml") }]);
  });

  test("that is gone is left to other servers for a while, and then stops", async () => {
    const rig = await openScheduler({ schedule: "0 8 * * *" }, "2020-01-03T12:00Z");
    const other = await openWorker({
      dir: (await setUp({ replies: { reporter: [] } })).dir,
      env: {},
      store: rig.store ?? `${rig.dir}/${ON_SQLITE.store}`,
    });
    onTestFinished(() => other.close());
    const pass = takeMonotonicClock();
    const scheduler = new Scheduler(other);
    await scheduler.sync();
    expect(scheduler.handler.listSkippedGroups()).toEqual(["report"]);
    expect((await other.store.triggers.find("report")).wake_at).not.toBeNull();
    pass(11 * 60_000);
    await scheduler.sync();
    expect((await other.store.triggers.find("report")).wake_at).toBeNull();
  });
});

describe("an occurrence that comes while the last run waits for a person", () => {
  const agents = { reporter: { ask_user: true } };
  test.each([
    [undefined, ["started", "overlap", "overlap"], ["started", "overlap", "overlap", "started"]],
    ["queue", ["started", "queued", "queued"], ["started", "started", "queued", "queued"]],
    ["allow", ["started", "started", "started"], ["started", "started", "started", "started"]],
  ])("with overlap: %s", async (overlap, before, after) => {
    const rig = await openScheduler({ schedule: "0 8 * * *", overlap }, "2027-01-03T12:00Z", {
      replies: WAITS,
      agents,
    });
    const endings = async () => (await rig.history()).map((line) => line.split(" ")[1]);
    await rig.runUntil("2027-01-06T12:00Z");
    expect(await endings()).toEqual(before);
    const [{ run }] = (await rig.worker.store.triggers.listFirings("report", { limit: 9 })).reverse();
    await rig.operator.runs.cancel(run);
    await rig.runUntil("2027-01-07T12:00Z");
    expect(await endings()).toEqual(after);
  });
});

test("a prune clears a schedule's old record but for the last run, from which the next one's span begins", async () => {
  const rig = await openScheduler({ schedule: "0 8 * * *", input: "string(trigger.previous)" }, "2026-06-01T12:00Z");
  await rig.runUntil("2026-06-04T12:00Z");
  await pruneProject(rig.worker.project, { olderThanMs: -1000 });
  expect(await rig.history()).toEqual(["2026-06-04T06:00Z started"]);
  await rig.startAt("2026-06-07T12:00Z");
  expect(rig.model.requests.at(-1).brief).toContain("2026-06-04T06:00");
});

test("a crash between starting a run and recording it starts no second one", async () => {
  const rig = await openScheduler({ schedule: "0 8 * * *" }, "2027-01-03T12:00Z");
  await rig.runUntil("2027-01-04T12:00Z");
  await changeStore(rig, "UPDATE firings SET outcome = 'queued', run = NULL");
  await rig.startAt("2027-01-04T13:00Z");
  expect(await rig.history()).toEqual(["2027-01-04T07:00Z started"]);
  expect(rig.model.requests).toHaveLength(1);
});

test("servers that do one job at once start one run, and record no skip", async () => {
  const rig = await openScheduler({ schedule: "0 8 * * *" }, "2027-01-03T12:00Z");
  await Promise.all([1, 2, 3].map(() => rig.startAt("2027-01-04T07:00Z")));
  expect(await rig.history()).toEqual(["2027-01-04T07:00Z started"]);
  expect(await rig.worker.store.runs({ limit: 9 })).toHaveLength(1);
});

test("what comes while it is paused is on record, tells nobody, and is not made up for", async () => {
  const since = new Date(Date.now() - 3 * 86_400_000).toISOString();
  const rig = await openScheduler({ schedule: "0 0 * * *", timezone: "UTC" }, since);
  await rig.operator.triggers.pause("report");
  expect(await rig.operator.triggers.resume("report")).toMatchObject({ state: "active", last: { reason: "paused" } });
  await rig.startAt(new Date().toISOString());
  expect((await rig.history()).map((line) => line.split(" ")[1])).toEqual(["paused", "paused", "paused"]);
  expect(await rig.listMissed()).toEqual([]);
});

test("a trigger's own quota stops its runs, and the refusal is told", async () => {
  const replies = { reporter: [{ text: "Done.", usage: { prompt_tokens: 100_000, completion_tokens: 1 } }] };
  const rig = await openScheduler({ schedule: "0 8 * * *", max_daily_usd: 0.05 }, "2027-01-03T12:00Z", { replies });
  await rig.runUntil("2027-01-05T12:00Z");
  expect(await rig.history()).toEqual(["2027-01-04T07:00Z started", "2027-01-05T07:00Z quota"]);
  expect(await rig.listMissed()).toMatchObject([
    { cause: expect.stringContaining("trigger:report has used its $0.05") },
  ]);
});

test("two servers take a schedule from a new file, and start one run for each occurrence", async () => {
  const rig = await setUp({ replies: { reporter: ["Done."] } });
  const [{ api }] = [await startServer(rig), await startServer(rig)];
  writeFiles(rig.dir, { "triggers/tick.yaml": { ...BERLIN, schedule: "* * * * * *", overlap: "allow" } });
  await until(() => rig.model.requests.length >= 3);
  await api("POST", "/triggers/tick/pause");
  const history = await until(async () => {
    const { body } = await api("GET", "/triggers/tick");
    return body.last.reason === "paused" && !body.history.some(({ outcome }) => outcome === "queued") && body.history;
  });
  const times = history.map(({ at }) => Date.parse(at));
  expect(times).toEqual(times.map((_, index) => times[0] - 1000 * index));
  const { runs } = (await api("GET", "/runs")).body;
  expect(runs.map(({ run_id }) => run_id).sort()).toEqual(history.flatMap(({ run_id }) => run_id ?? []).sort());
});

test.each([
  [
    "a move takes a schedule along and pauses it behind",
    true,
    ["2020-01-04T07:00Z downtime", "2020-01-05T07:00Z started"],
  ],
  ["a copy makes up for nothing", false, []],
])("%s", async (_title, isMove, history) => {
  const old = await openScheduler({ schedule: "0 8 * * *" }, "2020-01-03T12:00Z");
  const file = `${old.dir}/export.jsonl`;
  const fresh = await setUp({
    replies: { reporter: ["Done."] },
    files: { "triggers/report.yaml": { ...BERLIN, schedule: "0 8 * * *" } },
  });
  for (const [{ dir }, work] of [
    [old, (folder) => folder.exportToFile(file, isMove)],
    [fresh, (folder) => folder.import(file)],
  ]) {
    const folder = await openFolder(dir, () => {}, {});
    await work(folder).finally(() => folder.close());
  }
  expect((await old.worker.store.triggers.find("report")).paused_by !== null).toBe(isMove);
  const worker = await openWorker({ dir: fresh.dir, env: {} });
  onTestFinished(() => worker.close());
  expect(await worker.store.jobs.listDue(["schedule"])).toEqual(isMove ? ["schedule"] : []);
  const scheduler = new Scheduler(worker);
  for (const _job of [1, 2]) await scheduler.step("report", Date.parse("2020-01-05T12:00Z"));
  const firings = await worker.store.triggers.listFirings("report", { limit: 9 });
  expect(firings.reverse().map((one) => `${toIso(one.at)} ${one.reason ?? one.outcome}`)).toEqual(history);
});
