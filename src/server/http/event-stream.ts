import { watchAccess } from "./auth.ts";
import { toFault } from "./faults.ts";
import type { HttpContext } from "./site.ts";

/** A client that takes nothing for this long is dropped. It can come back with the last id that it has. */
const STALL_MS = 60_000;
const HEARTBEAT_MS = 5000;
const BUFFER = { highWaterMark: 16 * 1024, size: (chunk: Uint8Array): number => chunk.length };
const HEADERS = { "content-type": "text/event-stream", "cache-control": "no-store", "x-accel-buffering": "no" };

export interface ServerEvent {
  /** Sent as JSON. A string is sent as it is, and must be one line. */
  data: unknown;
  id?: number;
  event?: string;
}

function encode({ data, id, event }: ServerEvent): string {
  const fields = `${id === undefined ? "" : `id: ${id}\n`}${event === undefined ? "" : `event: ${event}\n`}`;
  return `${fields}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;
}

/**
 * Answers with server-sent events. The source is asked for the next one only when the client has taken the last, so a
 * client that stops reading costs no memory and holds no run up. `signal` aborts when the client has gone.
 * A source that throws cuts the connection, so that no client takes the stream for whole.
 */
export function eventStream(c: HttpContext, source: (signal: AbortSignal) => AsyncIterable<ServerEvent>): Response {
  // Hono would drop the stream unread.
  if (c.req.method === "HEAD") return c.body(null, 200, HEADERS);
  const { connection } = c.var;
  const signal = connection.watch();
  let queue!: ReadableStreamDefaultController<Uint8Array>;
  let goOn = (): void => {};
  const body = new ReadableStream<Uint8Array>(
    {
      start(controller) {
        queue = controller;
      },
      pull: () => goOn(),
      cancel: () => connection.end({ isCut: true }),
    },
    BUFFER,
  );
  const isFull = (): boolean => (queue.desiredSize ?? 0) <= 0;
  const cut = (): void => {
    connection.end({ isCut: true });
    if (c.env.cut) c.env.cut();
    else queue.error(new Error("Dept has cut this event stream."));
  };
  const beat = (): void => {
    if (!isFull()) queue.enqueue(Buffer.from(": alive\n\n"));
  };
  const timers = [setInterval(beat, HEARTBEAT_MS), watchAccess(c, cut)];
  connection.isStreaming = true;
  connection.onEnd(() => {
    timers.forEach(clearInterval);
    goOn();
  });

  const pump = async (): Promise<void> => {
    for await (const event of source(signal)) {
      if (signal.aborted) return;
      queue.enqueue(Buffer.from(encode(event)));
      if (!isFull()) continue;
      const stall = setTimeout(cut, STALL_MS);
      await new Promise<void>((resolve) => (goOn = resolve)).finally(() => clearTimeout(stall));
    }
    if (signal.aborted) return;
    queue.close();
    connection.end();
  };
  pump().catch((error) => {
    if (!signal.aborted) toFault(c, error);
    cut();
  });
  return c.body(body, 200, HEADERS);
}
