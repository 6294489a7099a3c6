import {
  type FetchFunction,
  type Logger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebAPIRequestError,
  WebClient,
  type WebClientOptions,
} from "@slack/web-api";
import { getMessage } from "../../../base/errors.ts";
import { truncate } from "../../../base/text.ts";
import type { SlackSettings } from "../../../definitions/schemas/channels.ts";
import { type ChannelContext, ChannelError, readVariable } from "../channel.ts";

export type SlackContext = ChannelContext<SlackSettings>;

const API_URL = "https://slack.com/api/";
const TIMEOUT_MS = 15_000;
const MAX_ANSWER_BYTES = 2 ** 20;
const MAX_CAUSE_CHARS = 200;

/** The same message would fail again. An address that is wrong is not among these, since an invitation may mend it. */
const FINAL = /^(is_archived|message_not_found|cant_update_message|invalid_blocks|msg_(blocks_)?too_long)$/;

const REMEDIES: Record<string, string | undefined> = {
  channel_not_found: "Check the channel's name, and if it is private, invite the app to it.",
  not_in_channel: "Invite the app to the channel, with /invite.",
  invalid_auth: "Check the token.",
  token_revoked: "Install the app again, and set its new token.",
  account_inactive: "Install the app again, and set its new token.",
  not_allowed_token_type: "bot_token_env needs the token that starts with xoxb-, and app_token_env the one with xapp-.",
};

/** The SDKs would write to the console, and with a socket's secret address. Their errors are reported as they are thrown. */
export const SILENT: Logger = {
  debug() {},
  info() {},
  warn() {},
  error() {},
  setLevel() {},
  setName() {},
  getLevel: () => LogLevel.ERROR,
};

/** One try for each call, through the project's proxies and address rules. */
export function getClientOptions({ project, settings }: SlackContext, signal: AbortSignal): WebClientOptions {
  const send: FetchFunction = async (url, { method = "POST", headers = {}, body } = {}) => {
    const request = { method, url: String(url), headers, body: String(body ?? "") };
    const isWrite = request.url.endsWith("/chat.postMessage");
    const options = { isWrite, timeoutMs: TIMEOUT_MS, maxBytes: MAX_ANSWER_BYTES, signal };
    const answer = await project.egress(project.secrets()).send(request, options);
    if (!answer.answered) throw new Error(answer.error);
    const retryAfter = { "retry-after": String(answer.headers["retry-after"] ?? 1) };
    return new Response(answer.body || null, { status: answer.status, headers: retryAfter });
  };
  return {
    slackApiUrl: settings.api_url ?? API_URL,
    fetch: send,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
  };
}

/** Slack's own name for what went wrong, such as `not_in_channel`. */
export const getErrorCode = (error: unknown): string | undefined =>
  error instanceof WebAPIPlatformError ? error.data.error : undefined;

export function explainError(error: unknown): ChannelError {
  if (error instanceof ChannelError) return error;
  if (error instanceof WebAPIRateLimitedError) {
    return new ChannelError(`Slack asks for a wait of ${error.retryAfter} s.`, { waitMs: error.retryAfter * 1000 });
  }
  if (error instanceof WebAPIPlatformError) {
    const { error: code, needed } = error.data as { error: string; needed?: string };
    const remedy = needed ? `Give the app the scope ${needed}, and install it again.` : (REMEDIES[code] ?? "");
    const message = `Slack answered ${truncate(String(code), MAX_CAUSE_CHARS)}. ${remedy}`;
    return new ChannelError(message.trim(), { isFinal: FINAL.test(code) });
  }
  const cause = error instanceof WebAPIRequestError ? error.original : error;
  return new ChannelError(`Slack was not reached: ${getMessage(cause)}`);
}

export type CallSlack = <Result>(call: (client: WebClient) => Promise<Result>) => Promise<Result>;

/** Gives a function that calls the Web API as the bot, and throws a `ChannelError` that names the remedy. */
export function connectAsBot(context: SlackContext, signal: AbortSignal): CallSlack {
  return async (call) => {
    const token = readVariable(context, context.settings.bot_token_env);
    const client = new WebClient(token, { ...getClientOptions(context, signal), logger: SILENT });
    return call(client).catch((error) => Promise.reject(explainError(error)));
  };
}
