import { type Message, Role, type Task, type TaskPushNotificationConfig } from "@a2a-js/sdk";
import { TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import type { A2ARequestHandler, ServerCallContext } from "@a2a-js/sdk/server";
import type { Exposure } from "../../journal/access-store.ts";
import type { Transcript } from "../../service/transcript.ts";
import type { Endpoint, Run } from "../endpoint.ts";
import { buildCard } from "./card.ts";
import { listTasks } from "./list.ts";
import { comeToRest, receive } from "./receive.ts";
import { streamTask } from "./stream.ts";
import { checkDetail, type Detail, findTask, toMessage, toMetadata, toTask } from "./task.ts";

/** The key, in a call context's `state`, of an AbortSignal that ends a stream. */
export const SIGNAL = "signal";

const getSignal = (context: ServerCallContext) => context.state.get(SIGNAL) as AbortSignal | undefined;

function findDirectReply({ result, isSingleReply }: Transcript): Message | undefined {
  if (!isSingleReply || result.files.length > 0 || result.status !== "completed" || result.degraded) return undefined;
  const message = toMessage(Role.ROLE_AGENT, result, `${result.run_id}-answer`, result.output);
  return { ...message, taskId: "", metadata: toMetadata(result) };
}

/**
 * A2A's operations for one caller and one target, with no HTTP. It throws the SDK's errors where the protocol has one
 * for the cause, and otherwise a DeptError.
 */
export function createHandler(endpoint: Endpoint, exposure: Exposure): A2ARequestHandler {
  const { service, client } = endpoint;
  const find = (id: string): Promise<Run> => findTask(endpoint, id);
  const show = async (run: Run, detail?: Detail): Promise<Task> => toTask(await client.runs.transcript(run.id), detail);
  const listConfigs = async (taskId: string): Promise<TaskPushNotificationConfig[]> =>
    (await client.subscriptions.list((await find(taskId)).id)).map((config) => ({ ...config, tenant: "", taskId }));

  return {
    getAgentCard: () => buildCard(service, exposure.name, ""),

    async getAuthenticatedExtendedAgentCard() {
      throw new UnsupportedOperationError("There is no extended card.\nUse the public one.");
    },

    async sendMessage(request, context) {
      const { returnImmediately, historyLength } = request.configuration ?? {};
      const run = await receive(endpoint, request, context.requestedVersion);
      if (returnImmediately) return show(run, { historyLength });
      await comeToRest(run);
      const transcript = await client.runs.transcript(run.id);
      return (exposure.direct_replies && findDirectReply(transcript)) || toTask(transcript, { historyLength });
    },

    async *sendMessageStream(request, context) {
      const run = await receive(endpoint, request, context.requestedVersion);
      const { historyLength } = request.configuration ?? {};
      yield* streamTask(endpoint, run, { historyLength, isSubscriber: false, signal: getSignal(context) });
    },

    async *resubscribe({ id }, context) {
      yield* streamTask(endpoint, await find(id), { isSubscriber: true, signal: getSignal(context) });
    },

    async getTask({ id, historyLength }) {
      checkDetail({ historyLength });
      return show(await find(id), { historyLength });
    },

    listTasks: (request) => listTasks(endpoint, request),

    async cancelTask({ id }) {
      const run = await find(id);
      const { status } = await run.cancel();
      // A server that is stopping leaves the cancel for the next one to carry out.
      if (status === "canceled" || status === "working") return show(run);
      throw new TaskNotCancelableError("The task had already ended.\nGet it to see how.");
    },

    async createTaskPushNotificationConfig(config, context) {
      const { id } = await find(config.taskId);
      const added = await client.subscriptions.add(id, { ...config, version: context.requestedVersion });
      return { ...added, tenant: "", taskId: id };
    },

    /** Version 0.3 may leave the id out, and then means the first. */
    async getTaskPushNotificationConfig({ taskId, id }) {
      const config = (await listConfigs(taskId)).find((config) => !id || config.id === id);
      if (!config) throw new TaskNotFoundError("The task has no such push config.\nList its configs.");
      return config;
    },

    async listTaskPushNotificationConfigs({ taskId, pageSize, pageToken }) {
      const rest = (await listConfigs(taskId)).filter(({ id }) => id > (pageToken ?? ""));
      const configs = pageSize > 0 ? rest.slice(0, pageSize) : rest;
      return { configs, nextPageToken: rest.length > configs.length ? (configs.at(-1)?.id ?? "") : "" };
    },

    async deleteTaskPushNotificationConfig({ taskId, id }) {
      await client.subscriptions.remove((await find(taskId)).id, id);
    },
  };
}
