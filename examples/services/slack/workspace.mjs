// The users, channels and messages of the loopback Slack, and the events that a new message causes.

export const TEAM = "T0LOOPBACK";
export const APP = "A0DEPT";

export function createWorkspace(options, delivery) {
  const bot = { id: "U0DEPT", name: "dept", bot: "B0DEPT" };
  const { users, events } = options;
  const directChannels = users.map(({ id, name }) => ({ id: `D${id.slice(1)}`, name, user: id }));
  const channels = [...options.channels, ...directChannels];
  const messages = [];
  let count = 0;

  const findUser = (id) => [bot, ...users].find((user) => user.id === id);

  function wrapEvent(event) {
    const { team = TEAM } = findUser(event.user);
    return {
      type: "event_callback",
      team_id: TEAM,
      api_app_id: APP,
      event_id: `Ev${String(++count).padStart(8, "0")}`,
      event_time: Math.floor(Date.now() / 1000),
      authorizations: [{ enterprise_id: null, team_id: TEAM, user_id: bot.id, is_bot: true }],
      is_ext_shared_channel: team !== TEAM,
      event: { ...event, team, ...(team !== TEAM && { user_team: team, source_team: team }), event_ts: event.ts },
    };
  }

  /** One message may be two events. The app hears its own messages too. */
  function listEvents(message) {
    const isDirect = message.channel.startsWith("D");
    return [
      events.includes(isDirect ? "message.im" : "message.channels") && {
        ...message,
        channel_type: isDirect ? "im" : "channel",
      },
      events.includes("app_mention") &&
        !isDirect &&
        message.text.includes(`<@${bot.id}>`) && { ...message, type: "app_mention" },
    ].filter(Boolean);
  }

  return {
    bot,
    users,
    channels,
    messages,
    views: new Map(),
    /** The trigger ids that can still open a modal. */
    triggers: new Map(),
    findUser,
    nextId: () => ++count,

    /** By its id or its name. A user's id stands for the app's direct messages with them. */
    findChannel: (given) =>
      channels.find(
        ({ id, name, user }) => id === given || (user ? user === given : name === given?.replace(/^#/, "")),
      ),

    addMessage(fields) {
      const ts = `${Math.floor(Date.now() / 1000)}.${String(++count).padStart(6, "0")}`;
      const { bot: botId } = findUser(fields.user);
      const message = { type: "message", ts, ...fields, ...(botId && { bot_id: botId === true ? "B0OTHER" : botId }) };
      messages.push(message);
      return message;
    },

    /** Resolves once each event has been acknowledged, or its first delivery has failed. */
    announce: (message) => Promise.all(listEvents(message).map((event) => delivery.sendEvent(wrapEvent(event)))),
  };
}
