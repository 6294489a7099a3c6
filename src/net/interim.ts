import type { Socket } from "node:net";

const STATUS_LINE = /^HTTP\/1\.[01] (\d{3})/;
const STATUS_END = "HTTP/1.1 100".length;
/** undici refuses larger headers, and then ends the connection. */
const MAX_HEAD_BYTES = 64 * 1024;

/**
 * Some servers answer "100 Continue" unasked, which HTTP allows. undici takes that for a broken connection, so the
 * outcome of a write would be unknown. It passes over every other interim answer, so this one is shown to it as a 102.
 */
export function tolerateContinue(socket: Socket): void {
  const read = socket.read.bind(socket);
  let answeredAt = -1;
  /** What has come of an interim answer, or of a status line. Undefined once the real answer has begun. */
  let head: string | undefined;
  socket.read = (size) => {
    const chunk: Buffer | null = read(size);
    if (!chunk) return chunk;
    // Requests go one at a time, so the first bytes after one are the start of its answer.
    if (socket.bytesWritten !== answeredAt) {
      answeredAt = socket.bytesWritten;
      head ??= "";
    }
    for (let at = 0; head !== undefined && at < chunk.length; at++) {
      head += String.fromCharCode(chunk[at] as number);
      if (head.length === STATUS_END) {
        const status = STATUS_LINE.exec(head)?.[1];
        if (status === "100") chunk.write("2", at, "latin1");
        else if (!status?.startsWith("1")) head = undefined;
      } else if (head.endsWith("\r\n\r\n")) head = "";
      else if (head.length > MAX_HEAD_BYTES) head = undefined;
    }
    return chunk;
  };
}
