// A team comments on an issue, the service sends a webhook for that comment, and the team is started again. No field
// says so at every service, and a rate would stop a busy day too. So a delivery is held against what teams have written.
import { createHmac } from "node:crypto";
import { hashLine, type Leaf, listLeaves } from "../../base/text-lines.ts";
import type { Post, Trail } from "../../journal/posts.ts";
import type { Store } from "../../store/store.ts";

const MAX_HEARD = 300;
/** An echo comes within this time, unless the service is behind. */
const ECHO_MS = 60_000;
/** Few people read a reply and answer it within this time, and nobody does so again and again. */
const REFLEX_MS = 15_000;
/** A piece of a post that is this long is a preview of it, and no answer. */
const MIN_PREVIEW_LENGTH = 24;

/** Slack's types for what a person does to a message. */
const CLICK_TYPES = ["block_actions", "interactive_message", "message_action"];

/** How many such deliveries in a row make a loop. */
const LIMITS = { certain: 1, likely: 3, possible: 10 } as const;

interface Line extends Omit<Leaf, "lines"> {
  text: string;
  hash: string;
  /** As it stands in a trail. */
  keyed: string;
}

interface Contents {
  lines: Line[];
  /** Without those that are quoted. */
  byHash: Map<string, Line[]>;
}

export interface Arrival {
  team: string;
  body: unknown;
  at: number;
  /** The webhook's secret. */
  key: Buffer;
}

export interface Traced {
  trail: Trail;
  /** Why the delivery is to start no run. An `own_post` is an everyday thing, and a `loop` has cost some runs. */
  skip?: { reason: "own_post" | "loop"; note: string };
}

function readLines({ body, key }: Arrival): Line[] {
  // The key is derived, so that no stored hash is part of a signature that a sender could have made.
  const derived = createHmac("sha256", "dept trail").update(key).digest("hex");
  return listLeaves(body).flatMap(({ lines, ...leaf }) =>
    lines.map((line) => ({ ...leaf, text: line, hash: hashLine(line), keyed: hashLine(derived + line) })),
  );
}

/** A press of a button, in Slack or Telegram, holds the whole post and no new word. */
function isClick(body: unknown): boolean {
  const { type, callback_query } = Object(body);
  return CLICK_TYPES.includes(type) || callback_query !== undefined;
}

/** Whether the delivery holds words that the post's run neither was sent nor wrote. */
function bringsNews(lines: Line[], post: Post, written: Set<string>): boolean {
  const own = lines.filter(({ hash }) => post.text.includes(hash));
  const ownKeys = new Set(own.map(({ key }) => key));
  const heard = [...post.heard];
  const unknown = lines.filter(({ hash, keyed, key, isMessage }) => {
    if (written.has(hash) || !(isMessage || ownKeys.has(key))) return false;
    // Each counts once, so a second "yes" in a thread is news.
    const index = heard.indexOf(keyed);
    if (index !== -1) heard.splice(index, 1);
    return index === -1;
  });
  // Rich text gives the post once more, cut wherever its style changes.
  const ownLines = [...new Set(own.map(({ text }) => text))];
  const rest = ownLines.reduce((left, line) => left.replace(line, ""), unknown.map(({ text }) => text).join(""));
  return rest !== "" && !(rest.length >= MIN_PREVIEW_LENGTH && ownLines.join("").includes(rest));
}

/** `first` may begin a row of echoes, and never lengthens one. `posts` are all that the delivery may echo. */
function rateEcho({ team, at }: Arrival, { lines, byHash }: Contents, post: Post, posts: Post[]) {
  const carries = (hashes: string[]): boolean => hashes.length > 0 && hashes.every((hash) => byHash.has(hash));
  const listWritten = (): string[] =>
    posts.flatMap(({ run, values, sent }) => (run === post.run ? [...values, ...sent] : []));
  const hasNews = (): boolean => bringsNews(lines, post, new Set(listWritten()));
  const text = post.text.flatMap((hash) => byHash.get(hash) ?? []);
  // A run may have copied its text from its own delivery, as from an alert that will come again for another host.
  const isCopied = post.echoes === 0 && text.every(({ keyed }) => post.heard.includes(keyed));
  const age = at - post.at;
  if (!carries(post.text) || isCopied) {
    return age <= ECHO_MS && carries(post.ids) && carries(post.values) && !hasNews() ? "possible" : undefined;
  }
  const isMain = text.some(({ place }) => place === "main");
  if (hasNews()) {
    // In a live chat, a thread holds the team's last reply each time, and the customer may be quick.
    if (!isMain || age > REFLEX_MS) return "first";
    // A canned reply is quoted by many customers, so only its ids tie it to this one.
    const isCanned = (): boolean => posts.some((other) => other.run !== post.run && `${other.text}` === `${post.text}`);
    return carries(post.ids) || (post.isDistinctive && !isCanned()) ? "possible" : "first";
  }
  // One team may well hand work to another by posting it.
  if (post.team !== team) return "possible";
  return post.isDistinctive && isMain && age <= ECHO_MS ? "certain" : "likely";
}

function explainSkip({ run }: Post, echoes: number, isCertain: boolean): Traced["skip"] {
  if (isCertain) return { reason: "own_post", note: `It holds what ${run} has just posted, and no other new text.` };
  return { reason: "loop", note: `It echoes a write of ${run}. That makes ${echoes} echoes in a row.` };
}

/** Says whether a delivery is part of a loop, and gives the trail for the run that it would start. */
export async function traceDelivery(store: Store, arrival: Arrival): Promise<Traced> {
  const lines = readLines(arrival);
  const heard = lines.flatMap(({ isMessage, keyed }) => (isMessage ? keyed : [])).slice(0, MAX_HEARD);
  if (isClick(arrival.body)) return { trail: { echoes: 0, heard } };
  const byHash = new Map<string, Line[]>();
  for (const line of lines) {
    if (line.place !== "quoted" && !byHash.get(line.hash)?.push(line)) byHash.set(line.hash, [line]);
  }
  const posts = byHash.size > 0 ? await store.deliveries.findPosts([...byHash.keys()], arrival.at) : [];
  let echoes = 0;
  for (const post of posts) {
    const rating = rateEcho(arrival, { lines, byHash }, post, posts);
    if (!rating) continue;
    const count = rating === "first" ? 1 : post.echoes + 1;
    if (rating !== "first" && count >= LIMITS[rating]) {
      return { trail: { echoes: count, heard }, skip: explainSkip(post, count, rating === "certain") };
    }
    echoes = Math.max(echoes, count);
  }
  return { trail: { echoes, heard } };
}
