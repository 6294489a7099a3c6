import { z } from "zod";
import { NOTIFY_EVENTS } from "../../definitions/schemas/channels.ts";
import { NOTIFICATION_STATUSES } from "../../journal/notifications.ts";
import { ADMINS, READERS } from "../../service/principal.ts";
import { route } from "./route.ts";

const notification = z.object({
  id: z.string(),
  event: z.enum([...NOTIFY_EVENTS, "reply"]).describe("A reply goes to the thread that started its run."),
  channel: z.string(),
  to: z.string(),
  thread: z.string().optional(),
  status: z.enum(NOTIFICATION_STATUSES),
  error: z.string().nullable().describe("Why the last try to send or update it failed."),
  run_id: z.string().nullable(),
  pending_id: z.string().nullable(),
  created_at: z.string(),
  sent_at: z.string().nullable(),
});

export const notificationRoutes = [
  route("GET /notifications", {
    operation: "listNotifications",
    summary: "List what people were told through channels, or are still to be, newest first",
    roles: READERS,
    query: z.strictObject({
      status: z.enum(NOTIFICATION_STATUSES).optional(),
      undelivered: z.stringbool().optional().describe("Only those that have failed, or that wait after an error."),
      run: z.string().optional(),
      before: z.string().optional().describe("The id of the last one on the page before."),
      limit: z.coerce.number().int().min(1).max(1000).default(50),
    }),
    response: z.object({ notifications: z.array(notification) }),
    handle: async ({ client, query }) => ({ notifications: await client.notifications.list(query) }),
  }),
  route("POST /notifications/retry", {
    operation: "retryNotifications",
    summary: "Queue again those that have failed",
    roles: ADMINS,
    body: z.strictObject({ id: z.string().optional().describe("Only this one.") }),
    response: z.object({ queued: z.int() }),
    handle: async ({ client, body }) => ({ queued: await client.notifications.retry(body.id) }),
  }),
  route("POST /notifications/test", {
    operation: "testChannels",
    summary: "Send a test message to each address in `notify`",
    roles: ADMINS,
    body: z.strictObject({
      channel: z.string().optional().describe("Only through this one."),
      to: z.string().max(320).optional().describe("To this address in their place."),
    }),
    response: z.object({
      results: z.array(z.object({ channel: z.string(), to: z.string(), error: z.string().nullable() })),
    }),
    handle: async ({ client, body }) => ({ results: await client.notifications.test(body.channel, body.to) }),
  }),
] as const;
