import { unlessAborted } from "../../base/abort.ts";
import { messageOf } from "../../base/errors.ts";
import type { Env, Provider } from "../../definitions/providers/providers.ts";
import { Secrets } from "../../net/secrets.ts";
import { ModelError } from "../model.ts";
import type { Route } from "./routes.ts";
import type { SignIn, Token } from "./sign-in.ts";

const SIGN_IN_MS = 60_000;

/** The project's own secrets are masked on their way to the store, but only this file ever sees a token. */
function maskToken(error: unknown, { value }: Token): unknown {
  if (!(error instanceof Error)) return error;
  error.message = new Secrets({ value }, ["value"], []).mask(error.message);
  return error;
}

/** Makes requests as the machine, the service principal or the signed-in user, for a cloud provider that has no key. */
export class Identity {
  readonly #signIn: SignIn;
  readonly #start: () => Promise<() => Promise<Token>>;
  /** The end of a remedy, which offers an API key where the route takes one. */
  readonly #orKey: string;
  #session?: Promise<() => Promise<Token>>;
  #hasSignedIn = false;

  constructor(signIn: SignIn, env: Env, provider: Provider, route: Route) {
    this.#signIn = signIn;
    this.#start = () => signIn.start(env, provider, route.baseUrl);
    const key = provider.optionalKeyEnv ? `put an API key in ${provider.optionalKeyEnv}` : "set api_key_env";
    this.#orKey = route.keyHeader ? `, or ${key}` : "";
  }

  /** A token can be revoked before its time. A refusal costs nothing, so it is followed by one more sign-in. */
  async withToken<T>(signal: AbortSignal, send: (token: Token) => Promise<T>): Promise<T> {
    for (let isFirst = true; ; isFirst = false) {
      const token = await unlessAborted(this.#fetchToken(), signal);
      try {
        return await send(token);
      } catch (error) {
        const isRefused = error instanceof ModelError && !error.billable && [401, 403].includes(error.status ?? 0);
        if (isRefused) this.#session = undefined;
        if (!isRefused || !isFirst) throw maskToken(error, token);
      }
    }
  }

  async #fetchToken(): Promise<Token> {
    this.#session ??= this.#start();
    try {
      const fetching = this.#session.then((getToken) => getToken());
      const token = await unlessAborted(fetching, AbortSignal.timeout(SIGN_IN_MS));
      this.#hasSignedIn = true;
      return token;
    } catch (error) {
      this.#session = undefined;
      throw this.#explain(error);
    }
  }

  #explain(error: unknown): ModelError {
    const { sdk, credentials } = this.#signIn;
    if (Object(error).code === "ERR_MODULE_NOT_FOUND") {
      const remedy = `Run \`npm install ${sdk}\` where Dept is installed (with -g if Dept is global)${this.#orKey}`;
      return new ModelError("permanent", `signing in needs a package that is not installed. ${remedy}`, false);
    }
    const cause = messageOf(error).replace(/\s+/g, " ");
    // Credentials that have worked are more likely to have met an outage than to be wrong.
    if (this.#hasSignedIn) return new ModelError("transient", `its token could not be renewed: ${cause}`, false);
    return new ModelError("permanent", `it could not sign in (set ${credentials}${this.#orKey}): ${cause}`, false);
  }
}
