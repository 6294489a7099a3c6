import { Agent, buildConnector } from "undici";

const unconnected = new WeakSet<object>();

/** True for an error from before a connection existed, which proves that nothing was sent. */
export function neverConnected(error: unknown): boolean {
  return unconnected.has(error as object) || (error instanceof Error && neverConnected(error.cause));
}

/** A pool of connections that follows no redirect, and whose errors `neverConnected` can tell apart. */
export function createAgent(options: Agent.Options, connection: buildConnector.BuildOptions = {}): Agent {
  const connect = buildConnector(connection);
  return new Agent({
    ...options,
    connect: (target, callback) =>
      connect(target, (...result) => {
        if (result[0]) unconnected.add(result[0]);
        callback(...result);
      }),
  });
}
