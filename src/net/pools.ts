import type { Dispatcher } from "undici";
import type { Env } from "../definitions/providers/providers.ts";

export interface PoolOptions {
  /** The host must have no private address. */
  isGuarded: boolean;
  /** A reused connection can fail in a way that looks like a lost answer, so a write gets a new one. */
  isWrite: boolean;
  signal: AbortSignal;
  /** Is called just before the first byte is written, so a failure before it proves that nothing was sent. */
  onSend(): void;
}

/** The connections that runs share. Whoever made them destroys them. */
export class Pools {
  readonly #env: Env;
  readonly #agents = new Map<string, Dispatcher>();
  /** The requests whose answers have not been read to the end. */
  #underWay = 0;
  #onIdle?: () => void;

  /** `env` names the proxies. */
  constructor(env: Env) {
    this.#env = env;
  }

  async send(request: Dispatcher.RequestOptions, options: PoolOptions): Promise<Dispatcher.ResponseData> {
    const { isGuarded, isWrite, signal, onSend } = options;
    const { createAgent, sendRequest } = await import("./connections.ts");
    const kind = `${isGuarded} ${isWrite}`;
    const settings = { pipelining: isWrite ? 0 : 1, headersTimeout: 0, bodyTimeout: 0 };
    const agent = this.#agents.get(kind) ?? createAgent(settings, { env: this.#env, isGuarded });
    this.#agents.set(kind, agent);
    this.#underWay += 1;
    const end = (): void => {
      this.#underWay -= 1;
      if (this.#underWay === 0) this.#onIdle?.();
    };
    try {
      const response = await sendRequest(agent, request, signal, onSend);
      if (response.body.closed) end();
      else response.body.once("close", end);
      return response;
    } catch (error) {
      end();
      throw error;
    }
  }

  /** Cuts no request. One that comes later gets a new connection, which closes by itself when it is idle. */
  async closeWhenIdle(): Promise<void> {
    while (this.#underWay > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    }
    const destroyed = this.destroy();
    this.#agents.clear();
    await destroyed;
  }

  async destroy(): Promise<void> {
    await Promise.all([...this.#agents.values()].map((agent) => agent.destroy()));
  }
}
