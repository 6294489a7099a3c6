import type { Duplex } from "node:stream";
import type { Dispatcher } from "undici";
import { allowPrivateRemedy, coversHost, findAddressRefusal } from "../base/hosts.ts";
import type { Env } from "../definitions/providers/providers.ts";
import { createAgent } from "./connections.ts";
import { Refusal } from "./refusal.ts";

const HANDSHAKE_MS = 30_000;

export interface SocketDispatcher extends Pick<Dispatcher, "dispatch"> {
  /** Why no connection was made, which a WebSocket's own error does not say. */
  getFailure(): Error | undefined;
  /** Also ends the connection, which some servers leave open after a WebSocket has closed. */
  destroy(): Promise<void>;
}

/** For one of undici's WebSockets, whose address a service has chosen. It obeys the proxies and the address rules. */
export function createSocketDispatcher(env: Env, allowPrivate: readonly string[]): SocketDispatcher {
  let agent: Dispatcher | undefined;
  let connection: Duplex | undefined;
  let failure: Error | undefined;

  const watch: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) => {
    const [upgrade, fail] = [handler.onRequestUpgrade?.bind(handler), handler.onResponseError?.bind(handler)];
    handler.onRequestUpgrade = (controller, status, headers, socket) => {
      connection = socket;
      upgrade?.(controller, status, headers, socket);
    };
    handler.onResponseError = (controller, error) => {
      failure ??= error;
      fail?.(controller, error);
    };
    return dispatch(options, handler);
  };

  return {
    dispatch(options, handler) {
      const url = new URL(options.origin ?? "");
      const refusal = findAddressRefusal(url, allowPrivate);
      if (refusal) {
        failure = new Refusal(`${refusal} ${allowPrivateRemedy(url.host)}`);
        throw failure;
      }
      agent ??= createAgent({ headersTimeout: HANDSHAKE_MS }, { env, isGuarded: !coversHost(allowPrivate, url) });
      return agent.compose(watch).dispatch(options, handler);
    },
    getFailure: () => failure,
    async destroy() {
      connection?.destroy();
      await agent?.destroy();
    },
  };
}
