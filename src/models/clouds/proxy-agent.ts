import http from "node:http";
import https from "node:https";
import type { Duplex } from "node:stream";
import type { Env } from "../../definitions/providers/providers.ts";
import { createConnector } from "../../net/connections.ts";

/**
 * Gives the agent for each request of a cloud's SDK, which speaks through Node's own client. Plain http is always
 * direct, since it is for the machine's own metadata service, and a proxy would answer with another machine's identity.
 */
export function createAgentChooser(env: Env): (url: Pick<URL, "protocol">) => http.Agent {
  const connect = createConnector({ env }, new AbortController().signal);
  const secure = new https.Agent();
  secure.createConnection = ({ host, port }, connected?: (error: Error | null, socket: Duplex) => void) => {
    const url = new URL(`https://${host?.includes(":") ? `[${host}]` : host}:${port}`);
    connect(url).then(
      (socket) => connected?.(null, socket),
      (error) => connected?.(error, undefined as never),
    );
    return undefined;
  };
  return ({ protocol }) => (protocol === "https:" ? secure : http.globalAgent);
}
