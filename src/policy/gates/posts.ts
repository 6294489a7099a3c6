import { parseIfJson } from "../../base/exact-numbers.ts";
import { hashLine, type Leaf, listLeaves, splitLines } from "../../base/text-lines.ts";
import { isFormType } from "../../definitions/expressions/template.ts";
import type { Outgoing } from "../../net/egress.ts";
import { getIntentKey, type Intent } from "./intent.ts";

const MAX_LINES = 300;
const MAX_MESSAGES = 4;
/** Longer than "Thank you", which a customer may well write too. */
const MIN_DISTINCTIVE_BYTES = 16;

const hashLines = (lines: string[]): string[] => [...new Set(lines)].slice(0, MAX_LINES).map(hashLine);
const listLines = (leaves: Leaf[]): string[] => leaves.flatMap(({ lines }) => lines);

/** The longest ones, each as its lines. */
function listMessages(leaves: Leaf[]): string[][] {
  const texts = leaves.flatMap(({ isMessage, lines }) => (isMessage ? lines.slice(0, MAX_LINES).join("\n") : []));
  const longest = [...new Set(texts)].sort((a, b) => b.length - a.length).slice(0, MAX_MESSAGES);
  return longest.map((text) => text.split("\n"));
}

function parseSent(request?: Outgoing): unknown {
  if (!request?.body) return undefined;
  const isForm = isFormType(request.headers["content-type"] ?? "");
  return isForm ? Object.fromEntries(new URLSearchParams(request.body)) : parseIfJson(request.body);
}

function listIds(args: Leaf[], request?: Outgoing): string[] {
  const path = request ? new URL(request.url).pathname.replace(/\.json$/, "").split("/") : [];
  const inPath = path.filter((part) => !/^v\d/.test(part)).flatMap(splitLines);
  return [...listLines(args.filter(({ isMessage }) => !isMessage)), ...inPath].filter((line) => /\d/.test(line));
}

/**
 * Notes a write of a run that a webhook started, for `service/triggers/loops`. It is stored before the write is sent,
 * since the service may send its webhook before it answers.
 */
export async function notePost(intent: Intent): Promise<void> {
  const { state, store } = intent.task.run;
  const { trail, trial, run_id: run, name: team } = state.start;
  if (!trail || trial) return;
  const args = listLeaves(intent.args);
  const sent = listLeaves(parseSent(intent.request));
  const ids = listIds(args, intent.request);
  // Any of its messages may be the one that comes back. A write with none of its own is found by an id.
  const texts = [...listMessages([...args, ...sent]), ...(args.some(({ isMessage }) => isMessage) ? [] : [[]])];
  const shared = { ...trail, run, team, at: Date.now(), ids: hashLines(ids) };
  const [values, sentLines] = [hashLines(listLines(args)), hashLines(listLines(sent))];
  const posts = texts.flatMap((text) => {
    const [anchor] = (text.length > 0 ? text : ids).toSorted((a, b) => b.length - a.length);
    const isDistinctive = Buffer.byteLength(text.join("")) >= MIN_DISTINCTIVE_BYTES;
    const post = { ...shared, text: hashLines(text), isDistinctive, values, sent: sentLines };
    return anchor === undefined ? [] : { anchor: hashLine(anchor), post };
  });
  if (posts.length > 0) await store.deliveries.notePosts(getIntentKey(intent), posts);
}
