import type { ChatTurn, Lineage } from "../../journal/events.ts";
import { joinLedgers, splitLedger } from "../../journal/mark-store.ts";
import type { RunRow } from "../../journal/store.ts";
import { findLedger, readStart } from "../../policy/ledger.ts";
import { findInheritedText, readOutsideMark } from "../../policy/outside-text.ts";
import type { Store } from "../../store/store.ts";
import { type Chat, isNote } from "./chat.ts";
import { digestTurns, digestWithNotes, findExactRuns, findPredecessor, findRuns } from "./history.ts";

// A regenerated or edited message starts a new context. It must not get new caps by that, or forget what has been done.
// Ledgers are named after what was said, so two equal requests that arrive together come to the same one.

const FIRST_MESSAGE_MS = 3_600_000;

const listEarlierTurns = ({ turns, latest }: Chat): Chat["turns"] =>
  turns.slice(0, turns.indexOf(latest)).filter((turn) => !isNote(turn));

/** The turns before the latest name its place, so its edits have the same. A first message has only itself. */
function describeTurn(chat: Chat): ChatTurn {
  const before = listEarlierTurns(chat);
  const turn = digestTurns(chat, before.length > 0 ? before : chat.turns);
  return { turn, with_notes: digestWithNotes(chat, chat.turns), anonymous: chat.isAnonymous || undefined };
}

/** With no `user`, a system message may be all that tells one customer from the next. */
async function openLedger(chat: Chat): Promise<Lineage> {
  const { store } = chat.scope.worker;
  const turn = describeTurn(chat);
  const now = Date.now();
  const [same] = await (chat.isAnonymous ? findExactRuns : findRuns)(chat, chat.turns);
  const earlier = same && (await readStart(store, same.run_id));
  const opened_at = earlier?.chat?.opened_at;
  if (earlier && opened_at !== undefined && now - opened_at < FIRST_MESSAGE_MS) {
    return { chat: { ...turn, opened_at }, ledger: await findLedger(store, earlier) };
  }
  const said = chat.isAnonymous ? turn.with_notes : turn.turn;
  const ledger = chat.scope.getContextId(chat.team, `${said} ${Math.floor(now / FIRST_MESSAGE_MS)}`);
  return { chat: { ...turn, opened_at: now }, ledger };
}

async function isUnused(store: Store, ledger: string, context: string): Promise<boolean> {
  const places = await Promise.all(
    (["write", "denial", "amount"] as const).map((topic) => store.marks.nextPlace(ledger, topic)),
  );
  const unfinished = await store.runs({ context, status: ["working", "waiting"], limit: 1 });
  return unfinished.length === 0 && places.every((place) => place === 1);
}

/**
 * With no `user`, conversations that have been the same so far may be strangers'. They part as soon as they differ, and
 * each goes on counting what their first message did.
 */
async function continueLedger(chat: Chat, context: string): Promise<string> {
  const { store } = chat.scope.worker;
  const [last] = await store.runs({ context, limit: 1 });
  const start = await readStart(store, (last as RunRow).run_id);
  const ledger = await findLedger(store, start);
  if (!chat.isAnonymous || !start.chat) return ledger;
  const [own, ...inherited] = splitLedger(ledger);
  const next = chat.scope.getContextId(chat.team, digestWithNotes(chat, chat.turns));
  if (await isUnused(store, own, context)) return joinLedgers([next, ...inherited]);
  return start.chat.opened_at === undefined ? ledger : joinLedgers([next, own]);
}

/** What a message shares with the conversation that it comes from. `continued` is the context that it goes on in, if any. */
export async function findLineage(chat: Chat, continued: string | undefined): Promise<Lineage> {
  const { store } = chat.scope.worker;
  if (listEarlierTurns(chat).length === 0) return openLedger(chat);
  const [same] = await findRuns(chat, chat.turns);
  const own = continued && chat.scope.getContextId(chat.team, continued);
  const origin = (chat.isAnonymous ? own : undefined) ?? same?.context_id ?? own ?? (await findPredecessor(chat));
  if (origin === undefined) return openLedger(chat);

  const lineage = { chat: describeTurn(chat), ledger: await continueLedger(chat, origin) };
  if (own) return lineage;
  // What the origin read in answer to this very message is no part of the history.
  const outside = same ? findInheritedText(store, await readStart(store, same.run_id)) : readOutsideMark(store, origin);
  return { ...lineage, outside: await outside };
}
