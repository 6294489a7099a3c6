import { setTimeout as sleep } from "node:timers/promises";
import type { WebClient } from "@slack/web-api";
import type { Destination } from "../../../journal/notifications.ts";
import { type Channel, ChannelError, type Message } from "../channel.ts";
import { type Content, digestMessage, toArguments } from "./blocks.ts";
import { type CallSlack, connectAsBot, getErrorCode, type SlackContext } from "./client.ts";
import { drawMessage, MAX_DIGEST_ITEMS } from "./messages.ts";

const postMessage = (client: WebClient, { to, thread }: Destination, content: Content) =>
  client.chat.postMessage({ channel: to, thread_ts: thread, mrkdwn: false, ...toArguments(content) });

/** Waits out a rate limit, until the signal aborts. It is for what the queue cannot try again. */
export async function postPatiently(call: CallSlack, destination: Destination, page: Content, signal: AbortSignal) {
  for (;;) {
    try {
      return await call((client) => postMessage(client, destination, page));
    } catch (error) {
      if (!(error instanceof ChannelError) || error.waitMs === undefined) throw error;
      await sleep(error.waitMs, undefined, { signal });
    }
  }
}

export function createSlackChannel(context: SlackContext): Channel {
  const { app_token_env, signing_secret_env } = context.settings;
  const takesClicks = Boolean(app_token_env ?? signing_secret_env);

  /** If Slack finds a card too long after all, it goes without its request, and so without Approve. */
  async function sendFirstPage<Result>(message: Message, send: (content: Content) => Promise<Result>): Promise<Result> {
    const draw = (roomBytes?: number) => drawMessage(message, { takesClicks, roomBytes })[0] as Content;
    return send(draw()).catch((error) =>
      message.kind === "pending" && getErrorCode(error) === "msg_blocks_too_long"
        ? send(draw(0))
        : Promise.reject(error),
    );
  }

  return {
    maxItems: MAX_DIGEST_ITEMS,

    async send(destination, message, { signal }) {
      const call = connectAsBot(context, signal);
      const posted = await call((client) => sendFirstPage(message, (page) => postMessage(client, destination, page)));
      // Another try of the whole answer would repeat its first pages.
      for (const page of drawMessage(message, { takesClicks }).slice(1)) {
        await postPatiently(call, destination, page, signal);
      }
      return { channel: String(posted.channel), ts: String(posted.ts), digest: digestMessage(posted.message) };
    },

    async update({ channel = "", ts = "" }, message, { signal }) {
      const call = connectAsBot(context, signal);
      await call((client) =>
        sendFirstPage(message, (page) => client.chat.update({ channel, ts, ...toArguments(page) })),
      );
    },
  };
}
