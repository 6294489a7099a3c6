// The HTTP server that the stand-ins for GitHub and Stripe share.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** Thrown to answer with an error. */
export class Refusal extends Error {
  constructor(status, body) {
    super(`HTTP ${status}`);
    this.answer = { status, body };
  }
}

/** Listens on a free loopback port. `answer` is given {method, url, headers, raw}, and gives {status, headers, body}. */
export async function listen(answer) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;

  async function respond(request) {
    try {
      const url = new URL(request.url, `http://${host}`);
      return answer({ method: request.method, url, headers: request.headers, raw: await text(request) });
    } catch (error) {
      return error instanceof Refusal ? error.answer : { status: 500, body: { message: error.message } };
    }
  }

  server.on("request", async (request, response) => {
    const { status = 200, headers, body } = await respond(request);
    response.writeHead(status, { "content-type": "application/json; charset=utf-8", ...headers });
    response.end(JSON.stringify(body));
  });
  return { host, url: `http://${host}`, stop: () => server.close().closeAllConnections() };
}
