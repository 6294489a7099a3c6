import type { Endpoint } from "../endpoint.ts";
import type { Route } from "./routes.ts";
import type { Token } from "./sign-in.ts";

type Headers = Endpoint["headers"];

/** Each library sends its own maker's header, even with no key. */
const NO_CREDENTIAL: Headers = { authorization: undefined, "x-api-key": undefined, "x-goog-api-key": undefined };

const buildHeaders = (header: string, secret: string): Headers => ({
  ...NO_CREDENTIAL,
  [header]: header === "authorization" ? `Bearer ${secret}` : secret,
});

/** Google's access tokens and Microsoft's, which somebody may have put where a key would be. */
const isToken = (key: string): boolean => /^(ya29\.|eyJ[\w-]+\.)/.test(key);

export function buildTokenHeaders({ tokenHeader = "authorization" }: Route, { value, headers }: Token): Headers {
  return { ...buildHeaders(tokenHeader, value), ...headers };
}

/** Undefined when the route takes no such key. */
export function buildKeyHeaders(route: Route, key: string): Headers | undefined {
  if (isToken(key)) return buildTokenHeaders(route, { value: key });
  return route.keyHeader === undefined ? undefined : buildHeaders(route.keyHeader, key);
}
