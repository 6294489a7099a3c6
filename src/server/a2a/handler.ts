import { type Message, Role, type Task, type TaskPushNotificationConfig } from "@a2a-js/sdk";
import { TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import type { A2ARequestHandler, ServerCallContext } from "@a2a-js/sdk/server";
import type { Run } from "../../engine/run.ts";
import type { Exposure } from "../../journal/access-store.ts";
import type { TraceContext } from "../../journal/events.ts";
import type { Caller } from "../../service/caller.ts";
import { cardOf } from "./card.ts";
import { listTasks } from "./list.ts";
import { addSubscriber, configOf, subscriberFor } from "./push-configs.ts";
import { comeToRest, receive } from "./receive.ts";
import { follow } from "./stream.ts";
import { checkDetail, type Detail, factsOf, findTask, messageFrom, type Standing, standingOf, taskOf } from "./task.ts";

/** The key, in a call context's `state`, of an AbortSignal that ends a stream. */
export const SIGNAL = "signal";
/** The key there of the caller's trace context. */
export const TRACE = "trace";

const traceIn = ({ state }: ServerCallContext) => state.get(TRACE) as TraceContext | undefined;

const signalIn = (context: ServerCallContext) => context.state.get(SIGNAL) as AbortSignal | undefined;

function directReplyIn({ result, events }: Standing): Message | undefined {
  const count = (type: string): number => events.filter((event) => event.type === type).length;
  const isOneReply = count("task.started") === 1 && count("model.replied") === 1;
  const hasMore = count("tool.ended") + count("pending.opened") + result.files.length > 0;
  if (!isOneReply || hasMore || result.status !== "completed" || result.degraded) return undefined;
  const message = messageFrom(Role.ROLE_AGENT, result, `${result.run_id}-answer`, result.output);
  return { ...message, taskId: "", metadata: factsOf(result) };
}

/**
 * A2A's operations for one caller and one target, with no HTTP. It throws the SDK's errors where the protocol has one
 * for the cause, and otherwise a DeptError.
 */
export function handlerFor(caller: Caller, { name: target, direct_replies }: Exposure): A2ARequestHandler {
  const { worker } = caller;
  const { store } = worker;
  const find = (id: string): Promise<Run> => findTask(caller, target, id);
  const show = async (run: Run, detail?: Detail): Promise<Task> => taskOf(store, await standingOf(caller, run), detail);
  const configsOf = async (taskId: string): Promise<TaskPushNotificationConfig[]> =>
    (await store.subscriptions.list((await find(taskId)).id, "a2a")).map((subscriber) =>
      configOf(worker, taskId, subscriber),
    );

  return {
    getAgentCard: () => cardOf(worker, target, ""),

    async getAuthenticatedExtendedAgentCard() {
      throw new UnsupportedOperationError("There is no extended card.\nUse the public one.");
    },

    async sendMessage(request, context) {
      const { returnImmediately, historyLength } = request.configuration ?? {};
      const run = await receive(caller, target, request, context.requestedVersion, traceIn(context));
      if (returnImmediately) return show(run, { historyLength });
      await comeToRest(run);
      const standing = await standingOf(caller, run);
      return (direct_replies && directReplyIn(standing)) || taskOf(store, standing, { historyLength });
    },

    async *sendMessageStream(request, context) {
      const run = await receive(caller, target, request, context.requestedVersion, traceIn(context));
      const { historyLength } = request.configuration ?? {};
      yield* follow(caller, run, { historyLength, isSubscriber: false, signal: signalIn(context) });
    },

    async *resubscribe({ id }, context) {
      yield* follow(caller, await find(id), { isSubscriber: true, signal: signalIn(context) });
    },

    async getTask({ id, historyLength }) {
      checkDetail({ historyLength });
      return show(await find(id), { historyLength });
    },

    listTasks: (request) => listTasks(caller, target, request),

    async cancelTask({ id }) {
      const run = await find(id);
      const { status } = await run.cancel();
      // A server that is stopping leaves the cancel for the next one to carry out.
      if (status === "canceled" || status === "working") return show(run);
      throw new TaskNotCancelableError("The task had already ended.\nGet it to see how.");
    },

    async createTaskPushNotificationConfig(config, context) {
      const { id } = await find(config.taskId);
      const subscriber = subscriberFor(worker, config, context.requestedVersion);
      await addSubscriber(worker, id, subscriber);
      return configOf(worker, id, subscriber);
    },

    /** Version 0.3 may leave the id out, and then means the first. */
    async getTaskPushNotificationConfig({ taskId, id }) {
      const config = (await configsOf(taskId)).find((config) => !id || config.id === id);
      if (!config) throw new TaskNotFoundError("The task has no such push config.\nList its configs.");
      return config;
    },

    async listTaskPushNotificationConfigs({ taskId, pageSize, pageToken }) {
      const rest = (await configsOf(taskId)).filter(({ id }) => id > (pageToken ?? ""));
      const configs = pageSize > 0 ? rest.slice(0, pageSize) : rest;
      return { configs, nextPageToken: rest.length > configs.length ? (configs.at(-1)?.id ?? "") : "" };
    },

    async deleteTaskPushNotificationConfig({ taskId, id }) {
      await store.subscriptions.remove((await find(taskId)).id, "a2a", id);
    },
  };
}
