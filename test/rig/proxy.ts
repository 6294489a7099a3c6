import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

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
