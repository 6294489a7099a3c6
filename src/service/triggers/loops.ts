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

/** How many such deliveries in a row make a loop. */
const LIMITS = { certain: 1, likely: 3, possible: 10 } as const;

interface Line extends Omit<Leaf, "lines"> {
  hash: string;
  /** As it stands in a trail. */
  keyed: string;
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
    lines.map((line) => ({ ...leaf, hash: hashLine(line), keyed: hashLine(derived + line) })),
  );
}

/** Whether the delivery holds words that the post's run neither was sent nor wrote. */
function bringsNews(lines: Line[], post: Post, written: Set<string>): boolean {
  const textKeys = new Set(lines.flatMap(({ hash, key }) => (post.text.includes(hash) ? key : [])));
  const heard = [...post.heard];
  return lines.some(({ hash, keyed, key, isMessage }) => {
    if (written.has(hash) || !(isMessage || textKeys.has(key))) return false;
    // Each counts once, so a second "yes" in a thread is news.
    const index = heard.indexOf(keyed);
    if (index !== -1) heard.splice(index, 1);
    return index === -1;
  });
}

/** `first` may begin a row of echoes, and never lengthens one. */
function rateEcho({ team, at }: Arrival, lines: Map<string, Line[]>, post: Post, hasNews: () => boolean) {
  const carries = (hashes: string[]): boolean => hashes.length > 0 && hashes.every((hash) => lines.has(hash));
  const text = post.text.flatMap((hash) => lines.get(hash) ?? []);
  // A run may have copied its text from its own delivery, as from an alert that will come again for another host.
  const isCopied = post.echoes === 0 && text.every(({ keyed }) => post.heard.includes(keyed));
  const age = at - post.at;
  if (!carries(post.text) || isCopied) {
    return age <= ECHO_MS && carries(post.ids) && carries(post.values) && !hasNews() ? "possible" : undefined;
  }
  if (hasNews()) return age <= REFLEX_MS && carries(post.ids) ? "possible" : "first";
  // One team may well hand work to another by posting it.
  if (post.team !== team) return "possible";
  const isMain = text.some(({ place }) => place === "main");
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
  const byHash = new Map<string, Line[]>();
  for (const line of lines) {
    if (line.place !== "quoted") byHash.set(line.hash, [...(byHash.get(line.hash) ?? []).slice(-7), line]);
  }
  const posts = byHash.size > 0 ? await store.deliveries.findPosts([...byHash.keys()], arrival.at) : [];
  let echoes = 0;
  for (const post of posts) {
    const listWritten = (): string[] =>
      posts.flatMap(({ run, values, sent }) => (run === post.run ? [...values, ...sent] : []));
    const rating = rateEcho(arrival, byHash, post, () => bringsNews(lines, post, new Set(listWritten())));
    if (!rating) continue;
    const count = rating === "first" ? 1 : post.echoes + 1;
    if (rating !== "first" && count >= LIMITS[rating]) {
      return { trail: { echoes: count, heard }, skip: explainSkip(post, count, rating === "certain") };
    }
    echoes = Math.max(echoes, count);
  }
  return { trail: { echoes, heard } };
}
