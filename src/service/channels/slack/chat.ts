import { plural } from "../../../base/text.ts";
import { listChatTriggers } from "../../../definitions/check/slack.ts";
import { findSlackPerson } from "../../../definitions/people.ts";
import { type Fired, fireTrigger, nameFiring, type Occasion } from "../../triggers/fire.ts";
import { unescapeMarkup } from "./blocks.ts";
import { postPatiently } from "./channel.ts";
import type { Bot, Directory } from "./directory.ts";
import type { Reception } from "./host.ts";
import { drawNotice } from "./messages.ts";
import type { ChatMessage } from "./payloads.ts";

const REFUSAL_MS = 60_000;
const SLACKBOT = "USLACKBOT";
const NOT_A_MEMBER = { reason: "guest", note: "Its author is a guest, or of another workspace." };

/** The cause itself may name files and variables, and anyone in the thread would read it. */
const REFUSALS: Record<string, string | undefined> = {
  guest: "Only members of this workspace can ask this team.",
  paused: "This team is paused, so it will not work on this message. Ask again when it has been resumed.",
  quota: "This team has used its budget for today. Ask again after midnight UTC.",
  conflict: "This thread cannot go on with that message. Ask in a new one.",
  too_large: "That message is too long for this team.",
  empty: "Write what you need in the same message as the mention.",
};
const OTHER_REFUSAL = "The team could not start on this message. Whoever runs Dept can see why with `dept triggers`.";

/** As its author saw it, without the mention of the app, and with each link's address. */
function readText({ text, files = [] }: ChatMessage, bot: Bot): string {
  const words = text.replaceAll(/<([^<>|]*)(?:\|([^<>]*))?>/g, (_markup, target: string, label?: string) => {
    if (target === `@${bot.user}`) return "";
    if (/^[@#!]/.test(target))
      return target.startsWith("#") && label ? `#${label}` : (label ?? target.replace(/^!/, "@"));
    const address = target.replace(/^(mailto|tel):/, "");
    return label && label !== address ? `${label} (${address})` : address;
  });
  const unread =
    files.length > 0 ? `\n\n(The message has ${plural(files.length, "file")}, which you were not given.)` : "";
  return (unescapeMarkup(words).trim() + unread).trim();
}

const listTriggers = ({ worker, context }: Reception) => listChatTriggers(worker.project.catalog, context.name);

/** The first trigger that takes the message has it, so that it starts one run at most. */
async function fireFirst(reception: Reception, occasion: Occasion, isGuest: boolean): Promise<Fired | undefined> {
  const { worker } = reception;
  const triggers = listTriggers(reception);
  // The files may have changed since an earlier delivery.
  for (const [slug] of triggers) if (await worker.store.runByKey(nameFiring(slug, occasion.key))) return undefined;
  let turnedAway: Fired | undefined;
  for (const [slug, { value }] of triggers) {
    const findSkip = async () => (isGuest && !value.chat?.guests ? NOT_A_MEMBER : undefined);
    const fired = await fireTrigger(worker, slug, { ...occasion, findSkip });
    if (fired.reason === NOT_A_MEMBER.reason) turnedAway = fired;
    else if (fired.outcome !== "ignored") return fired;
  }
  return turnedAway;
}

/** Resolves once the message's run is stored, or the thread has been told why there is none. */
export async function handleMessage(reception: Reception, message: ChatMessage, directory: Directory) {
  const { worker, context, call } = reception;
  const { user, channel, ts, thread_ts: thread = ts } = message;
  if (user === SLACKBOT || listTriggers(reception).length === 0) return;
  const bot = await directory.identifyBot(reception);
  const direct = message.channel_type === "im" || channel.startsWith("D");
  if (user === bot.user || !(direct || message.type === "app_mention" || message.text.includes(`<@${bot.user}>`)))
    return;

  const person = findSlackPerson(worker.project.catalog.project.value.people, user);
  const standing = person ? "member" : await directory.readStanding(reception, user, bot);
  if (standing === "bot") return;
  const text = readText(message, bot);
  const replyTo = { channel: context.name, to: channel, thread };
  const outside = standing === "guest" ? `a Slack message from ${user}, who is no member of the workspace` : undefined;
  const occasion: Occasion = {
    source: "chat",
    // One message may come as two events, each with an id of its own.
    key: `${channel} ${ts}`,
    at: Date.now(),
    variables: { message: { text, user, channel, thread, direct } },
    input: text,
    context: `${channel}-${thread}`,
    vars: { user },
    origin: { startedBy: person ?? user, replyTo, lineage: outside ? { outside } : undefined },
  };
  const fired = await fireFirst(reception, occasion, standing === "guest");
  if (!fired || fired.outcome === "started" || fired.isRepeat) return;
  const words = REFUSALS[fired.reason === "usage" && !text ? "empty" : (fired.reason ?? "")] ?? OTHER_REFUSAL;
  const patience = AbortSignal.any([reception.signal, AbortSignal.timeout(REFUSAL_MS)]);
  await postPatiently(call, replyTo, drawNotice(words), patience);
}
