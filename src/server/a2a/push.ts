import { StreamResponse } from "@a2a-js/sdk";
import { V03PushNotificationSerializer } from "@a2a-js/sdk/compat/v0_3/server";
import type { PushRenderer } from "../../service/notifications/push.ts";
import { toTask } from "./task.ts";

/** A notification holds the whole task but for its history. */
export const renderPush: PushRenderer = async (transcript, version) => {
  const update: StreamResponse = { payload: { $case: "task", value: await toTask(transcript, { historyLength: 0 }) } };
  if (version === "0.3") return new V03PushNotificationSerializer().serialize(update);
  return { body: JSON.stringify(StreamResponse.toJSON(update)), contentType: "application/a2a+json" };
};
