import { once } from "node:events";
import { createServer, request as send } from "node:http";
import { onTestFinished } from "vitest";
import { listen } from "./server.ts";

/** A proxy that passes nothing on. It answers with `status`, or hangs up if that is 0. `asked` is its ledger. */
export async function startRefusingProxy(status, headers = {}) {
  const asked = [];
  const note = ({ method, url, headers }) => asked.push({ method, url, headers });
  const server = createServer((request, response) => {
    note(request);
    request.resume().on("end", () => response.writeHead(status, headers).end("The proxy says no"));
  });
  server.on("connect", (request, socket) => {
    note(request);
    socket.on("error", () => {}).end(status ? `HTTP/1.1 ${status} No\r\ncontent-length: 0\r\n\r\n` : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}`, asked };
}

/** A proxy for plain http, which passes on only what is for a loopback port. `asked` is its ledger. */
export async function startProxy() {
  const { requests, ...server } = await listen(({ method, url, headers, raw }, response) => {
    if (new URL(url).hostname !== "127.0.0.1") throw new Error(`The proxy was asked for ${url}`);
    const onward = send(url, { method, headers }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    onward.on("error", () => response.destroy()).end(raw);
  });
  return { ...server, asked: requests };
}
