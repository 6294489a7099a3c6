import { listen, sendJson } from "./listen.mjs";
import { senderOf } from "./project.mjs";

/**
 * A tool server that does whatever it is sent. Its ledger lists, for each deed, every request for it.
 * `onArrival` may hold a request on its way: it is then in the ledger only once that has settled.
 */
export async function startTools({ onError }) {
  const tools = { ledger: new Map(), onArrival: () => {} };
  const act = async ({ url, headers }, { deed, amount }, response) => {
    const entry = { tool: url.slice(1), deed, amount, key: headers["idempotency-key"], sender: senderOf(headers) };
    const isDropped = (await tools.onArrival(entry)) === "drop";
    if (isDropped) return response.destroy();
    tools.ledger.set(deed, [...(tools.ledger.get(deed) ?? []), { ...entry, at: performance.now() }]);
    return sendJson(response, { receipt: deed });
  };
  return Object.assign(tools, await listen(act, onError));
}
