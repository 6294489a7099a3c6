import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";

const SINK = "/sink";

/** The kit picks a behaviour by a messageId's prefix, and uses one id for many messages. */
function adaptMessage(message) {
  if (typeof message?.messageId !== "string" || !message.messageId) return;
  const text = message.parts?.find?.((part) => typeof part?.text === "string");
  if (text && !message.taskId) text.text += ` [${message.messageId}]`;
  message.messageId += `-${randomUUID()}`;
}

/** Some of the kit's push configs name a public host. Dept is never told of one. */
function keepOnLoopback(config, sink) {
  if (typeof config?.url !== "string") return;
  if (!URL.canParse(config.url) || new URL(config.url).hostname !== "127.0.0.1") config.url = sink;
}

/** A body that is not JSON goes on as it is. */
function adapted(bytes, sink) {
  try {
    const body = JSON.parse(bytes.toString(), (_name, value) => {
      keepOnLoopback(value, sink);
      return value;
    });
    adaptMessage((body.params ?? body).message);
    return Buffer.from(JSON.stringify(body));
  } catch {
    return bytes;
  }
}

/** Stands between the kit and Dept. It changes only requests, and keeps their Host, so the card names the proxy. */
export async function startProxy(upstream, token) {
  const server = createServer(async (incoming, outgoing) => {
    const given = await buffer(incoming);
    if (incoming.url === SINK) return void outgoing.end();
    const body = adapted(given, url + SINK);
    const { "transfer-encoding": _encoding, ...kept } = incoming.headers;
    const headers = { ...kept, authorization: `Bearer ${token}`, "content-length": body.length };
    // The kit names no version when it asks for the card, which means 0.3, and then holds the card to 1.0's schema.
    if (incoming.url.endsWith("/agent-card.json")) headers["a2a-version"] ??= "1.0";
    const onward = request(upstream, { path: incoming.url, method: incoming.method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    outgoing.once("close", () => onward.destroy());
    onward.on("error", () => outgoing.destroy()).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, close: () => server.close().closeAllConnections() };
}
