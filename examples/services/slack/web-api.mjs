// The Web API of the loopback Slack. As in Slack, a failure is a 200 with `ok: false`, but for a rate limit.

import { findMessageFaults, findViewFaults, MAX_BLOCKS_LENGTH } from "./block-kit.mjs";
import { APP, TEAM } from "./workspace.mjs";

const MAX_TEXT = 40_000;
const MAX_UPDATED_TEXT = 4000;

/** The scope that each method needs of the bot's token. */
export const SCOPES = {
  "auth.test": null,
  "chat.postMessage": "chat:write",
  "chat.postEphemeral": "chat:write",
  "chat.update": "chat:write",
  "users.info": "users:read",
  "views.open": null,
  "views.update": null,
};

/** The scope that a subscription to each event needs. */
export const EVENT_SCOPES = {
  app_mention: "app_mentions:read",
  "message.im": "im:history",
  "message.channels": "channels:history",
};

class Failure extends Error {
  constructor(error, more) {
    super(error);
    this.body = { ok: false, error, ...more };
  }
}

function fail(error, more) {
  throw new Failure(error, more);
}

function parseJson(value, error) {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    fail(error);
  }
}

function refuseFaults(error, messages) {
  if (messages.length > 0) fail(error, { response_metadata: { messages } });
}

function createMethods(workspace) {
  const { bot, messages, views, triggers } = workspace;

  function findChannel(given) {
    const channel = workspace.findChannel(given) ?? fail("channel_not_found");
    if (channel.isArchived) fail("is_archived");
    return channel.isMember === false ? fail("not_in_channel") : channel;
  }

  /** Slack gives each block an id. */
  function readContent({ text = "", blocks: given }) {
    if (!given) return text ? { text: String(text).slice(0, MAX_TEXT) } : fail("no_text");
    const blocks = parseJson(given, "invalid_blocks_format");
    refuseFaults("invalid_blocks", findMessageFaults(blocks));
    if (JSON.stringify(blocks).length > MAX_BLOCKS_LENGTH) fail("msg_blocks_too_long");
    return { text, blocks: blocks.map((block) => ({ block_id: `b${workspace.nextId()}`, ...block })) };
  }

  function addMessage(args, more) {
    const channel = findChannel(args.channel).id;
    const thread = args.thread_ts && { thread_ts: args.thread_ts };
    return workspace.addMessage({ channel, user: bot.id, app_id: APP, ...readContent(args), ...thread, ...more });
  }

  function showView(user, id, json) {
    const given = parseJson(json, "invalid_arguments");
    refuseFaults("invalid_arguments", findViewFaults(given));
    const view = { id, team_id: TEAM, app_id: APP, callback_id: "", private_metadata: "", ...given };
    views.set(user, view);
    return { view };
  }

  return {
    "auth.test": () => ({ team: "Loopback", team_id: TEAM, user: bot.name, user_id: bot.id, bot_id: bot.bot }),

    "chat.postMessage"(args) {
      const message = addMessage(args);
      workspace.announce(message);
      return { channel: message.channel, ts: message.ts, message };
    },

    "chat.postEphemeral"(args) {
      if (!workspace.findUser(args.user)) fail("user_not_in_channel");
      return { message_ts: addMessage(args, { visibleTo: args.user }).ts };
    },

    /** Unlike a new message, it takes only a channel's id. */
    "chat.update"(args) {
      if (findChannel(args.channel).id !== args.channel) fail("channel_not_found");
      const message = messages.find(
        ({ channel, ts, visibleTo }) => channel === args.channel && ts === args.ts && !visibleTo,
      );
      if (!message) fail("message_not_found");
      if (message.user !== bot.id) fail("cant_update_message");
      if (args.text?.length > MAX_UPDATED_TEXT) fail("msg_too_long");
      Object.assign(message, { blocks: undefined }, readContent(args));
      return { channel: message.channel, ts: message.ts, text: message.text, message };
    },

    "users.info"(args) {
      const { id, name, team = TEAM, guest = false, bot } = workspace.findUser(args.user) ?? fail("user_not_found");
      const kind = { is_bot: Boolean(bot), is_restricted: guest, is_ultra_restricted: false };
      return { user: { id, name, team_id: team, deleted: false, ...kind } };
    },

    "views.open"(args) {
      const trigger = triggers.get(args.trigger_id) ?? fail("invalid_trigger_id");
      if (trigger.isUsed) fail("exchanged_trigger_id");
      if (Date.now() > trigger.expiresAt) fail("expired_trigger_id");
      const shown = showView(trigger.user, `V${workspace.nextId()}`, args.view);
      trigger.isUsed = true;
      return shown;
    },

    "views.update"(args) {
      const [user] = [...views].find(([, { id }]) => id === args.view_id) ?? fail("not_found");
      return showView(user, args.view_id, args.view);
    },
  };
}

export function createWebApi(workspace, delivery, { botToken, appToken, scopes }) {
  const methods = { ...createMethods(workspace), "apps.connections.open": () => ({ url: delivery.issueSocketUrl() }) };
  const calls = [];
  const plannedFailures = [];

  function authorize(method, token) {
    if (!token) fail("not_authed");
    if (token !== botToken && token !== appToken) fail("invalid_auth");
    if ((token === appToken) !== (method === "apps.connections.open")) fail("not_allowed_token_type");
    const needed = SCOPES[method];
    if (needed && !scopes.includes(needed)) fail("missing_scope", { needed, provided: scopes.join(",") });
  }

  function call(method, args, authorization) {
    const planned = plannedFailures.findIndex((failure) => failure.method === method);
    if (planned !== -1) {
      const [{ retryAfter, status = retryAfter ? 429 : 200, error = "ratelimited" }] = plannedFailures.splice(
        planned,
        1,
      );
      return { status, headers: retryAfter && { "retry-after": String(retryAfter) }, body: { ok: false, error } };
    }
    if (!Object.hasOwn(methods, method)) fail("unknown_method", { req_method: method });
    authorize(method, /^Bearer (.+)$/.exec(authorization)?.[1] ?? args.token);
    return { headers: { "x-oauth-scopes": scopes.join(",") }, body: { ok: true, ...methods[method](args) } };
  }

  return {
    /** The ledger: {method, args, error}. */
    calls,

    /** The method's next call gets a 429 with `{retryAfter}`, or else `{error}` and perhaps a `status`. */
    failNext: (method, failure) => void plannedFailures.push({ method, ...failure }),

    answer(url, headers, raw) {
      const entry = { method: url.pathname.slice("/api/".length) };
      calls.push(entry);
      let answer;
      try {
        const isJson = headers["content-type"]?.startsWith("application/json");
        entry.args = isJson
          ? parseJson(raw, "invalid_json")
          : Object.fromEntries(new URLSearchParams(raw || url.search));
        answer = call(entry.method, entry.args, headers.authorization);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        answer = { body: error.body };
      }
      entry.error = answer.body.error;
      return answer;
    },
  };
}
