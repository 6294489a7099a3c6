import { DeptError, refuse, refuseErrors } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { suggest } from "../../base/suggest.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Destination } from "../../journal/notifications.ts";
import type { Notification, NotificationQuery } from "../../store/notifications.ts";
import { openChannel } from "../channels/open.ts";
import { deliverDue, describeFailure, tryChannel } from "../notifications/deliver.ts";
import { buildLink } from "../notifications/messages.ts";
import { ADMINS, OPERATOR_ONLY, READERS } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

export type NotificationSearch = NotificationQuery;

function show({ id, notice, destination, status, error, created_at, sent_at }: Notification) {
  return {
    id,
    event: notice.kind,
    ...destination,
    status,
    error,
    run_id: "run" in notice ? notice.run.id : null,
    pending_id: notice.kind === "pending" ? notice.pending : null,
    created_at: new Date(created_at).toISOString(),
    sent_at: sent_at === null ? null : new Date(sent_at).toISOString(),
  };
}

export type ShownNotification = ReturnType<typeof show>;

/** The addresses that the rules name. A channel that no rule gives one comes with an empty one. */
function listTestDestinations({ project }: Worker, channel?: string, to?: string): Destination[] {
  const { channels = {}, notify = [] } = project.catalog.project.value;
  const names = Object.keys(channels);
  if (names.length === 0) refuse("There is no channel.", "Add one under `channels` in dept.yaml.");
  if (channel !== undefined && !names.includes(channel)) {
    throw new DeptError("not_found", `There is no channel "${channel}".`, suggest(channel, names));
  }
  if (to !== undefined && channel === undefined && names.length > 1) {
    refuse("An address belongs to one channel.", `Name the channel too. ${suggest("", names)}`);
  }
  return (channel === undefined ? names : [channel]).flatMap((name) => {
    const named = to === undefined ? notify.flatMap((rule) => (rule.channel === name ? (rule.to ?? []) : [])) : [to];
    return [...new Set(named.length > 0 ? named : [""])].map((address) => ({ channel: name, to: address }));
  });
}

async function sendTest(worker: Worker, destination: Destination) {
  try {
    if (!destination.to) throw new Error("No rule in `notify` gives it an address. Name the channel, and give one.");
    const channel = await openChannel(worker.project, destination.channel);
    const message = { kind: "test", link: buildLink(worker, "/inbox") } as const;
    await tryChannel((signal) => channel.send(destination, message, { id: newId("test"), signal }));
    return { ...destination, error: null };
  } catch (error) {
    return { ...destination, error: describeFailure(worker, error) };
  }
}

export function bindNotifications(scope: Scope) {
  const { worker } = scope;
  const { notifications } = worker.store;
  return {
    /** Newest first. */
    list: allow(scope, READERS, async (query: NotificationSearch) => (await notifications.list(query)).map(show)),

    /** Makes those whose last try has failed due at once, or only the one with this id. Gives how many. */
    retry: allow(scope, ADMINS, async (id?: string) => {
      const count = await notifications.retry(id);
      if (count > 0 || id === undefined) return count;
      const remedy = "List those that can be tried again with `dept notifications`.";
      throw new DeptError("not_found", `There is no notification "${id}" that has failed and has an address.`, remedy);
    }),

    /** Does here what a server would. Gives those that still wait, newest first. */
    send: allow(scope, OPERATOR_ONLY, async () => {
      await deliverDue(worker);
      return (await notifications.list({ status: "waiting", limit: 1000 })).map(show);
    }),

    /** Sends a test message at once, past the queue, to each address. */
    test: allow(scope, ADMINS, async (channel?: string, to?: string) => {
      await worker.refresh();
      refuseErrors(worker.project.settingsErrors);
      return Promise.all(listTestDestinations(worker, channel, to).map((one) => sendTest(worker, one)));
    }),
  };
}
