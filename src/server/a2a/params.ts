import { z } from "zod";
import { isRecord } from "../../base/input-limits.ts";

// The SDK turns whatever it is given into the type that it wants, so an object would become the text "[object Object]".
// These schemas hold only the types on the wire. What the values may be is the handler's to say.

export type A2aVersion = "1.0" | "0.3";

const text = z.string().optional();
const flag = z.boolean().optional();
const texts = z.array(z.string()).optional();
const struct = z.custom<Record<string, unknown>>(isRecord, "expected an object");
const digits = z.string().regex(/^-?\d{1,10}$/);
const count = z.union([z.int(), digits.transform(Number)], "expected a whole number").optional();
const enumValue = z.union([z.string(), z.int()]).optional();
const bytes = z.string().refine((given) => !/[^\w+/=\r\n-]/.test(given), "expected base64");

/** Protobuf's JSON also allows names in snake_case, and null for what is left out. Unknown fields are dropped. */
function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  const camelCase = (name: string): string => name.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());
  const tidy = (given: unknown): unknown => {
    if (!isRecord(given)) return given;
    const filled = Object.entries(given).filter(([, value]) => value !== null);
    return Object.fromEntries(filled.map(([name, value]) => [camelCase(name), value]));
  };
  return z.preprocess(tidy, z.object(shape));
}

function defineSend(part: z.ZodType, configuration: z.ZodRawShape): z.ZodType {
  const ids = { messageId: text, contextId: text, taskId: text };
  return fields({
    message: fields({ ...ids, role: enumValue, parts: z.array(part), metadata: struct.optional() }),
    configuration: fields({ acceptedOutputModes: texts, historyLength: count, ...configuration }).optional(),
    metadata: struct.optional(),
  });
}

const part = fields({
  text,
  raw: bytes.optional(),
  url: text,
  data: z.unknown().optional(),
  filename: text,
  mediaType: text,
}).refine(
  ({ text, raw, url, data }) => [text, raw, url, data].filter((content) => content !== undefined).length === 1,
  "expected exactly one of text, raw, url and data",
);
const config = { id: text, url: z.string(), token: text };
const authentication = fields({ scheme: text, credentials: text }).optional();
const pushConfig = fields({ ...config, taskId: text, authentication });
const send = defineSend(part, { returnImmediately: flag, taskPushNotificationConfig: pushConfig.optional() });
const task = fields({ id: z.string(), historyLength: count });
const page = { pageSize: count, pageToken: text };
const oneConfig = fields({ taskId: z.string(), id: z.string() });

const named = { name: text, mimeType: text };
const oldMetadata = struct.nullish().transform((given) => given ?? undefined);
const oldFile = z.union([fields({ ...named, bytes }), fields({ ...named, uri: z.string() })]);
const oldPart = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("text"), text: z.string() }),
  z.object({ kind: z.literal("data"), data: struct, metadata: oldMetadata }),
  z.object({ kind: z.literal("file"), file: oldFile }),
]);
/** Only the first scheme is used. */
const schemes = z.array(z.string()).transform((all) => all.slice(0, 1));
const oldPushConfig = fields({ ...config, authentication: fields({ schemes, credentials: text }).optional() });
/** Left to the SDK, a configuration that does not mention blocking would not block. */
const oldSend = defineSend(oldPart, {
  blocking: z.boolean().default(true),
  pushNotificationConfig: oldPushConfig.optional(),
});

/** Each version's methods, with their params. */
export const METHODS: Record<A2aVersion, Record<string, z.ZodType>> = {
  "1.0": {
    SendMessage: send,
    SendStreamingMessage: send,
    GetTask: task,
    ListTasks: fields({
      ...page,
      contextId: text,
      status: enumValue,
      historyLength: count,
      statusTimestampAfter: text,
      includeArtifacts: z.union([z.boolean(), z.stringbool()]).optional(),
    }),
    CancelTask: task,
    SubscribeToTask: task,
    CreateTaskPushNotificationConfig: pushConfig,
    GetTaskPushNotificationConfig: oneConfig,
    ListTaskPushNotificationConfigs: fields({ ...page, taskId: z.string() }),
    DeleteTaskPushNotificationConfig: oneConfig,
    GetExtendedAgentCard: fields({}),
  },
  "0.3": {
    "message/send": oldSend,
    "message/stream": oldSend,
    "tasks/get": task,
    "tasks/cancel": task,
    "tasks/resubscribe": task,
    "tasks/pushNotificationConfig/set": fields({ taskId: z.string(), pushNotificationConfig: oldPushConfig }),
    "tasks/pushNotificationConfig/get": fields({ id: z.string(), pushNotificationConfigId: text }),
    "tasks/pushNotificationConfig/list": task,
    "tasks/pushNotificationConfig/delete": fields({ id: z.string(), pushNotificationConfigId: z.string() }),
    "agent/getAuthenticatedExtendedCard": fields({}),
  },
};
