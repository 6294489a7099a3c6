import { refuse } from "../../base/errors.ts";
import type { Subscriber } from "../../journal/subscription-store.ts";
import { openPushConfig, type PushConfig, sealPushConfig } from "../notifications/push-config.ts";

import { allow, findOwnRun, type Scope } from "../scopes/scope.ts";

const MAX_CONFIGS = 10;

/** The A2A push configs of a run. */
export function bindSubscriptions(scope: Scope) {
  const { worker } = scope;
  const { subscriptions } = worker.store;

  /** The credentials go to their URL and nowhere else, not even back to the caller. */
  const describe = (subscriber: Subscriber): Omit<PushConfig, "version"> => {
    const { url = "", token = "", authentication } = openPushConfig(worker, subscriber) ?? {};
    return { id: subscriber.id, url, token, authentication: authentication && { ...authentication, credentials: "" } };
  };

  return {
    add: allow(scope, ["caller"], async (run: string, config: PushConfig) => {
      await findOwnRun(scope, run);
      const subscriber = sealPushConfig(worker, config);
      const hasRoom = async (): Promise<boolean> =>
        (await subscriptions.list(run, "a2a")).filter(({ id }) => id !== subscriber.id).length < MAX_CONFIGS;
      if (await hasRoom()) {
        await subscriptions.add(run, subscriber);
        // Requests that come at once have all seen room.
        if (await hasRoom()) return describe(subscriber);
        await subscriptions.remove(run, "a2a", subscriber.id);
      }
      return refuse(`A task has at most ${MAX_CONFIGS} push configs.`, "Delete one first.");
    }),

    list: allow(scope, ["caller"], async (run: string) => {
      return (await subscriptions.list((await findOwnRun(scope, run)).run_id, "a2a")).map(describe);
    }),

    remove: allow(scope, ["caller"], async (run: string, id: string) => {
      await subscriptions.remove((await findOwnRun(scope, run)).run_id, "a2a", id);
    }),
  };
}
