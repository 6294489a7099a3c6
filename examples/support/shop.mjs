// A small shop on loopback, for the team's HTTP tools. Its ledger is a file, so it outlasts the process.
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const ORDERS = new Map([
  ["c_17/1042", { items: { teapot: 40, "four cups": 24 }, paid: 64, parcel: "delivered on Monday" }],
  ["c_17/1043", { items: { "green tea": 12 }, paid: 12, parcel: "with the courier, due on Thursday" }],
  ["c_58/2001", { items: { kettle: 55 }, paid: 55, parcel: "being packed" }],
]);
const ROUTE = /^\/customers\/([^/]+)\/orders\/([^/]+)(\/tracking|\/refunds)?$/;

export function readLedger(file) {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
}

/** Gives the status and the body. */
async function answer(request, token, ledgerFile) {
  if (request.headers.authorization !== `Bearer ${token}`) return [401, { error: "The token is wrong." }];
  const [, customer, order_id, part = ""] = ROUTE.exec(request.url) ?? [];
  const order = ORDERS.get(`${customer}/${order_id}`);
  if (!order) return [404, { error: "This customer has no such order." }];
  const amount = (await json(request).catch(() => undefined))?.amount;
  const ledger = readLedger(ledgerFile);
  const refunded = ledger.reduce((sum, refund) => sum + (refund.order_id === order_id ? refund.amount : 0), 0);

  switch (`${request.method} ${part}`) {
    case "GET ":
      return [200, { order_id, items: order.items, paid: order.paid, refunded }];
    case "GET /tracking":
      return [200, { order_id, parcel: order.parcel }];
    case "POST /refunds": {
      const left = order.paid - refunded;
      if (typeof amount !== "number" || amount <= 0 || amount > left) {
        return [422, { error: `The amount must be above 0, and at most ${left}.` }];
      }
      const refund = { refund_id: `r_${ledger.length + 1}`, order_id, amount };
      writeFileSync(ledgerFile, JSON.stringify([...ledger, refund]));
      return [201, refund];
    }
    default:
      return [405, { error: "That method is not allowed here." }];
  }
}

/** Listens on `port` when that is free, and otherwise on any free one. */
export async function startShop({ token, ledgerFile, port = 0 }) {
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request, token, ledgerFile);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  const listen = (on) => once(server.listen(on, "127.0.0.1"), "listening");
  await listen(port).catch(() => listen(0));
  return { port: server.address().port, stop: () => server.close().closeAllConnections() };
}
