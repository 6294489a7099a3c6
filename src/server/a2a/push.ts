import { StreamResponse } from "@a2a-js/sdk";
import { V03PushNotificationSerializer } from "@a2a-js/sdk/compat/v0_3/server";
import { buildResult } from "../../engine/result.ts";
import type { Worker } from "../../engine/worker.ts";
import type { JournalEvent } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { Caller } from "../../service/caller.ts";
import { resultForCaller } from "../../service/caller-view.ts";
import type { Composer } from "../../service/outbox.ts";
import { isToolsOwnHost, settingsOf } from "./push-configs.ts";
import { type Standing, taskOf } from "./task.ts";

/** The run as that event left it, so that a late delivery says what a prompt one would have. */
async function standingAt({ store }: Worker, run: string, event: JournalEvent): Promise<Standing> {
  const events = await store.read(run, 0, event.id);
  const state = fold(events);
  const pending = [...state.pendings.values()].flatMap(({ pending, decision }) => (decision ? [] : [pending]));
  const result = buildResult(
    state,
    { status: state.status, pending, interrupted: false, definition_changed: false },
    false,
  );
  return { result: resultForCaller(result), events, changedAt: new Date(event.at).toISOString() };
}

async function isStillGranted(worker: Worker, { result }: Standing): Promise<boolean> {
  const identity = result.caller && (await worker.store.access.identity(result.caller));
  return identity ? (await new Caller(worker, { ...identity, target: null }).targets()).includes(result.name) : false;
}

/** Tells of each wait and of the end, with the whole task but for its history. */
export function pushComposer(worker: Worker): Composer {
  return async (subscription, event) => {
    if (event.type !== "run.waiting" && event.type !== "run.ended") return undefined;
    const standing = await standingAt(worker, subscription.run, event);
    if (!(await isStillGranted(worker, standing))) return undefined;
    const settings = settingsOf(worker, subscription);
    if (!settings) throw new Error("its config was stored under another DEPT_SECRET_KEY or .dept/secret.key");
    const { url, token, authentication, version } = settings;
    if (isToolsOwnHost(worker, new URL(url))) return undefined;
    const task = await taskOf(worker.store, standing, { historyLength: 0 });
    const news: StreamResponse = { payload: { $case: "task", value: task } };
    const { body, contentType } =
      version === "0.3"
        ? new V03PushNotificationSerializer().serialize(news)
        : { body: JSON.stringify(StreamResponse.toJSON(news)), contentType: "application/a2a+json" };
    const headers = {
      "content-type": contentType,
      ...(token && { "x-a2a-notification-token": token }),
      ...(authentication?.credentials && { authorization: `${authentication.scheme} ${authentication.credentials}` }),
    };
    return { method: "POST", url, headers, body };
  };
}
