import { parseIfJson } from "../../base/exact-numbers.ts";
import { hashLine, type Leaf, listLeaves, splitLines } from "../../base/text-lines.ts";
import { isFormType } from "../../definitions/expressions/template.ts";
import type { Outgoing } from "../../net/egress.ts";
import { getIntentKey, type Intent } from "./intent.ts";

const MAX_LINES = 300;
/** Longer than "Thank you", which a customer may well write too. */
const MIN_DISTINCTIVE_BYTES = 16;

const hashLines = (lines: string[]): string[] => [...new Set(lines)].slice(0, MAX_LINES).map(hashLine);
const listLines = (leaves: Leaf[]): string[] => leaves.flatMap(({ lines }) => lines);
const findLongest = (texts: string[][]): string[] =>
  texts.reduce((longest, text) => (text.join("").length > longest.join("").length ? text : longest), []);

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
  const findText = (leaves: Leaf[]): string[] =>
    findLongest(leaves.flatMap(({ isMessage, lines }) => (isMessage ? [lines.slice(0, MAX_LINES)] : [])));
  const text = sent.some(({ isMessage }) => isMessage) ? findText(sent) : findText(args);
  const ids = listIds(args, intent.request);
  const [anchor] = findLongest((text.length > 0 ? text : ids).map((line) => [line]));
  if (anchor === undefined) return;
  await store.deliveries.notePost(hashLine(anchor), getIntentKey(intent), {
    ...trail,
    run,
    team,
    at: Date.now(),
    text: hashLines(text),
    isDistinctive: Buffer.byteLength(text.join("")) >= MIN_DISTINCTIVE_BYTES,
    values: hashLines(listLines(args)),
    ids: hashLines(ids),
    sent: hashLines(listLines(sent)),
  });
}
