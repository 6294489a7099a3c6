import { join } from "node:path";
import { expect, test } from "vitest";
import { readPendingItem } from "../../src/service/notifications/messages.ts";
import { refundTeam } from "../cli/teams.ts";
import { newStoreAddress } from "../rig/store.ts";
import { upkeepOf } from "../store/upkeep-rig.ts";
import { notifying, openOperator, openQueue, startMailServer } from "./rig.ts";

const RECEIPT = { ts: "1.2" };

test("a card is due for one update when its pending is decided, even while it is being sent, or its run is canceled", async () => {
  const rig = await refundTeam({ project: notifying() });
  const { worker, takeJob } = await openQueue(rig, {});
  const { notifications } = worker.store;
  const update = async (pending) => {
    const card = await notifications.find((await takeJob()).subject);
    expect(card).toMatchObject({ status: "sent", receipt: RECEIPT });
    await notifications.markUpdated([card]);
    return (await readPendingItem(worker, pending.id)).decision;
  };

  const [first] = (await rig.run()).result.pending;
  const sending = await notifications.find((await takeJob()).subject);
  await worker.store.decide(first.id, { verdict: "denied", by: "maria", text: "Too much" });
  expect(await takeJob()).toBeUndefined();
  await notifications.markSent([sending], "first", RECEIPT);
  const denial = { verdict: "denied", by: "maria", text: "Too much" };
  expect(await update(first)).toMatchObject(denial);
  await (await (await rig.open()).resume(first.run_id)).result();
  expect((await readPendingItem(worker, first.id)).decision).toMatchObject(denial);

  const { run, result } = await rig.run();
  await notifications.markSent([await notifications.find((await takeJob()).subject)], "second", RECEIPT);
  expect(await takeJob()).toBeUndefined();
  await run.cancel();
  expect(await update(result.pending[0])).toMatchObject({ verdict: "void" });
  expect(await takeJob()).toBeUndefined();
});

test("an unsent notification keeps its run from pruning, goes with a move, and is not sent from a copy", async () => {
  const mail = await startMailServer();
  const rig = await refundTeam({ project: notifying(), replies: { boss: { status: 400, error: "No" } } });
  await rig.run();
  const here = await upkeepOf(rig);
  expect(await here.prune()).toMatchObject({ runs: 0, kept: { undelivered_news: 1 } });
  const carry = async (name, isMove) => {
    const [address, file] = [(await newStoreAddress()) ?? `${name}.db`, join(rig.dir, `${name}.jsonl`)];
    await here.exportTo(file, isMove);
    const there = await upkeepOf(rig, address);
    await there.importFrom(file);
    const { notifications } = await openOperator(rig, { SMTP_URL: mail.url, DEPT_STORE: address });
    await notifications.send();
    return { there, list: () => notifications.list({ limit: 9 }) };
  };

  expect(await (await carry("copy", false)).list()).toMatchObject([{ status: "failed" }]);
  const moved = await carry("move", true);
  await (await openOperator(rig, { SMTP_URL: mail.url })).notifications.send();
  expect(mail.messages).toMatchObject([{ subject: "[Dept] team: a run failed" }]);
  expect(await moved.there.prune()).toMatchObject({ runs: 1 });
  expect(await moved.list()).toEqual([]);
});
