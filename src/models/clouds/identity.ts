import { unlessAborted } from "../../base/abort.ts";
import { getMessage } from "../../base/errors.ts";
import type { Env, Provider } from "../../definitions/providers/providers.ts";
import { Secrets } from "../../net/secrets.ts";
import { ModelError } from "../model.ts";
import type { CloudRoute } from "./routes.ts";
import type { CloudToken, SignIn } from "./sign-in.ts";

const SIGN_IN_MS = 60_000;

/** The project's own secrets are masked on their way to the store, but only this file ever sees a token. */
function maskToken(error: unknown, { value }: CloudToken): unknown {
  if (!(error instanceof Error)) return error;
  error.message = new Secrets({ value }, ["value"], []).mask(error.message);
  return error;
}

export type CloudIdentity = ReturnType<typeof createIdentity>;

/** Makes requests as the machine, the service principal or the signed-in user, for a cloud provider that has no key. */
export function createIdentity(signIn: SignIn, env: Env, provider: Provider, route: CloudRoute) {
  let session: ReturnType<SignIn["start"]> | undefined;
  let hasSignedIn = false;

  function explain(error: unknown): ModelError {
    const key = provider.optionalKeyEnv ? `put an API key in ${provider.optionalKeyEnv}` : "set api_key_env";
    const orKey = route.keyHeader ? `, or ${key}` : "";
    if (Object(error).code === "ERR_MODULE_NOT_FOUND") {
      const remedy = `Run \`npm install ${signIn.sdk}\` where Dept is installed (with -g if Dept is global)${orKey}`;
      return new ModelError("permanent", `signing in needs a package that is not installed. ${remedy}`, false);
    }
    const cause = getMessage(error).replace(/\s+/g, " ");
    // Credentials that have worked are more likely to have met an outage than to be wrong.
    if (hasSignedIn) return new ModelError("transient", `its token could not be renewed: ${cause}`, false);
    return new ModelError("permanent", `it could not sign in (set ${signIn.credentials}${orKey}): ${cause}`, false);
  }

  async function fetchToken(): Promise<CloudToken> {
    session ??= signIn.start(env, provider, route.baseUrl);
    try {
      const fetching = session.then((getToken) => getToken());
      const token = await unlessAborted(fetching, AbortSignal.timeout(SIGN_IN_MS));
      hasSignedIn = true;
      return token;
    } catch (error) {
      session = undefined;
      throw explain(error);
    }
  }

  /** A token can be revoked before its time. A refusal costs nothing, so it is followed by one more sign-in. */
  async function withToken<T>(signal: AbortSignal, send: (token: CloudToken) => Promise<T>): Promise<T> {
    for (let isFirst = true; ; isFirst = false) {
      const token = await unlessAborted(fetchToken(), signal);
      try {
        return await send(token);
      } catch (error) {
        const isRefused = error instanceof ModelError && !error.billable && [401, 403].includes(error.status ?? 0);
        if (isRefused) session = undefined;
        if (!isRefused || !isFirst) throw maskToken(error, token);
      }
    }
  }

  return { withToken };
}
