import { isRecord } from "../../base/input-limits.ts";
import { parseJsonOr } from "../../base/json-text.ts";
import { truncate } from "../../base/text.ts";
import {
  explainHowToSetKeys,
  getOAuthSettings,
  listValueNames,
  type OwnedSlot,
} from "../../definitions/compile/slots.ts";
import type { Egress } from "../egress.ts";
import type { Secrets } from "../secrets.ts";
import { MASK } from "../secrets.ts";
import { TokenFailure } from "../token-errors.ts";
import type { TokenClient, Tokens } from "./vault.ts";

export const REQUEST_TIMEOUT_MS = 20_000;
const MAX_ANSWER_BYTES = 256 * 1024;
const MAX_CAUSE_LENGTH = 300;
const RENEW_EARLY_MS = 60_000;
const TOKEN_SHAPE = /^[ -~]{1,10000}$/;
/** OAuth's own codes for a fault that passes, and Slack's. */
const PASSING_FAULT = /unavailable|server_error|internal_error|fatal_error|slow_down|rate_?limit|timeout/i;

export interface Network {
  egress: Egress;
  secrets: Secrets;
}

export type Params = Record<string, string | undefined>;
type Fields = Record<string, unknown>;

export function toSearchParams(params: Params): URLSearchParams {
  return new URLSearchParams(Object.entries(params).filter((pair): pair is [string, string] => Boolean(pair[1])));
}

/** No caller can cut it short, since an answer that is lost may hold the only refresh token that works. */
export function askService(
  { egress }: Network,
  url: string,
  request: { method: string; headers: Record<string, string>; body?: string },
) {
  const limits = { timeoutMs: REQUEST_TIMEOUT_MS, maxBytes: MAX_ANSWER_BYTES, signal: new AbortController().signal };
  return egress.send({ ...request, url }, { ...limits, isWrite: request.method !== "GET", holdsTokens: true });
}

/** The client that the slot names, if it names one. */
export function readClient(slot: OwnedSlot, secrets: Secrets): TokenClient["registered"] {
  const { client_id, client_id_env, client_secret_env } = getOAuthSettings(slot);
  const read = (name: string | undefined): string | undefined => {
    const value = listValueNames(slot, name)
      .map((one) => secrets.get(one))
      .find(Boolean);
    if (name && !value) throw new TokenFailure(`${name} is not set. ${explainHowToSetKeys([name])}`, { isFinal: true });
    return value;
  };
  const id = client_id ?? read(client_id_env);
  return id ? { id, secret: read(client_secret_env) } : undefined;
}

/** GitHub may answer with a form. */
function parseAnswer(body: string): Fields {
  const json = parseJsonOr(body, undefined);
  return isRecord(json) ? json : Object.fromEntries(new URLSearchParams(body.trim()));
}

function readTokens(answer: Fields, askedAt: number): Tokens | undefined {
  // Slack puts a person's token there.
  const fields = answer.access_token === undefined && isRecord(answer.authed_user) ? answer.authed_user : answer;
  const readToken = (value: unknown) => (typeof value === "string" && TOKEN_SHAPE.test(value) ? value : undefined);
  const accessToken = readToken(fields.access_token);
  const lifeMs = Number(fields.expires_in) * 1000;
  const times = lifeMs > 0 &&
    lifeMs < Number.MAX_SAFE_INTEGER / 2 && {
      expiresAt: askedAt + lifeMs,
      renewAt: askedAt + lifeMs - Math.min(RENEW_EARLY_MS, lifeMs / 4),
    };
  const scope = typeof fields.scope === "string" ? fields.scope : undefined;
  return accessToken ? { accessToken, refreshToken: readToken(fields.refresh_token), scope, ...times } : undefined;
}

/** GitHub and Slack refuse with the status 200. What has no code may be any proxy's page, and proves nothing. */
function readFailure(
  { error, error_description }: Fields,
  status: number,
  host: string,
  hide: (text: string) => string,
): TokenFailure {
  const named = isRecord(error) ? (error.type ?? error.code) : error;
  const code = typeof named === "string" ? named : undefined;
  const said = [code, isRecord(error) ? error.message : error_description]
    .filter((part) => typeof part === "string")
    .join(": ");
  const isFinal = code !== undefined && status < 500 && status !== 408 && status !== 429 && !PASSING_FAULT.test(code);
  const words = truncate(hide(said), MAX_CAUSE_LENGTH).replace(/\.$/, "");
  return new TokenFailure(`${host} gave no token (${words || `HTTP ${status}`}).`, {
    code: isFinal ? code : undefined,
    status,
  });
}

async function post(network: Network, slot: OwnedSlot, client: TokenClient, params: Params): Promise<Tokens> {
  const { id = "", secret } = client.registered ?? readClient(slot, network.secrets) ?? {};
  const isBasic = secret !== undefined && client.auth === "basic";
  const login = `${encodeURIComponent(id)}:${encodeURIComponent(secret ?? "")}`;
  const headers = {
    accept: "application/json",
    "content-type": "application/x-www-form-urlencoded",
    ...(isBasic && { authorization: `Basic ${Buffer.from(login).toString("base64")}` }),
  };
  const form = { resource: client.resource, ...params, ...(!isBasic && { client_id: id, client_secret: secret }) };
  const { host } = new URL(client.tokenUrl);
  const askedAt = Date.now();
  const response = await askService(network, client.tokenUrl, {
    method: "POST",
    headers,
    body: String(toSearchParams(form)),
  });
  if (!response.answered) {
    throw new TokenFailure(
      `${host} was asked for a token, and ${response.sent ? "gave no answer" : "was not reached"}: ${response.error}`,
      { isFinal: response.refused },
    );
  }
  const answer = parseAnswer(response.body);
  const tokens = response.status < 300 ? readTokens(answer, askedAt) : undefined;
  if (tokens) return tokens;
  // A client that was only just registered is not masked yet.
  const hide = (text: string): string => network.secrets.mask(secret ? text.replaceAll(secret, MASK) : text);
  throw readFailure(answer, response.status, host, hide);
}

/** Gives the tokens, and the client with the way to send its secret that worked. Services differ on that, and few say so. */
export async function requestTokens(
  network: Network,
  slot: OwnedSlot,
  known: TokenClient,
  params: Params,
): Promise<Tokens & { client: TokenClient }> {
  const { client_auth = known.auth, client_secret_env, token_params } = getOAuthSettings(slot);
  const attempt = async (auth: TokenClient["auth"]) => {
    const client = { ...known, auth };
    return { ...(await post(network, slot, client, { ...params, ...token_params })), client };
  };
  if (client_auth || !(known.registered ? known.registered.secret : client_secret_env)) return attempt(client_auth);
  return attempt("basic").catch((first) => {
    const mayBeTheClient =
      first instanceof TokenFailure &&
      (first.code ? first.code !== "invalid_grant" : first.status === 400 || first.status === 401);
    if (!mayBeTheClient) throw first;
    return attempt("post");
  });
}
