// What of a run is indexed. It is all taken from stored events, in which secrets are masked and rails have redacted.
import { isRecord, MAX_NESTING } from "../../base/input-limits.ts";
import { truncate } from "../../base/text.ts";
import type { JournalEvent, RunStarted } from "../../journal/events.ts";
import { excerptRequest } from "./preview.ts";
import { HIDDEN, hashContext, listIdTerms, listTerms } from "./terms.ts";

export const INDEXED_EVENTS = ["run.started", "run.ended", "tool.started", "pending.opened"] as const;

/** How much of one text is read. */
const MAX_TEXT_LENGTH = 100_000;
/** In characters of different terms. The two totals are apart, so that what is hidden never changes what a caller finds. */
const ROOM = { request: 30_000, answer: 30_000, labels: 4000, call: 4000, shown: 100_000, hidden: 30_000 };
/** An approval of its call holds a memory's text, which an erasure could not take out of the index. */
const MEMORY_TOOL = "remember";

function* listValues(value: unknown, depth = 0): Iterable<string> {
  if (typeof value === "string" || typeof value === "number") yield String(value);
  else if (depth <= MAX_NESTING && (Array.isArray(value) || isRecord(value)))
    for (const inner of Object.values(value)) yield* listValues(inner, depth + 1);
}

/** The values of JSON, without its keys. JSON that is part of a text has its line ends written out. */
function toText(value: unknown): string {
  let text = "";
  for (const one of listValues(value)) {
    text += `${truncate(one, MAX_TEXT_LENGTH - text.length)}\n`;
    if (text.length >= MAX_TEXT_LENGTH) break;
  }
  return /\\[nrt]/.test(text) ? `${text.replace(/\\[nrt]/g, " ")}\n${text}` : text;
}

/** The terms of one run, which grow with its journal. */
export class RunTerms {
  readonly #terms: Set<string>;
  readonly #room = { shown: ROOM.shown, hidden: ROOM.hidden };

  constructor(stored: string | null) {
    this.#terms = new Set(stored ? stored.split(" ") : []);
    for (const term of this.#terms) this.#room[term.startsWith(HIDDEN) ? "hidden" : "shown"] -= term.length;
  }

  #add(audience: "shown" | "hidden", room: number, terms: Iterable<string>): void {
    const stopAt = Math.max(0, this.#room[audience] - room);
    for (const plain of terms) {
      if (this.#room[audience] <= stopAt) return;
      const term = audience === "hidden" ? HIDDEN + plain : plain;
      if (this.#terms.has(plain) || this.#terms.has(term)) continue;
      this.#terms.add(term);
      this.#room[audience] -= term.length;
    }
  }

  #addStart({ run_id, context_id, caller, input, files = [], vars, sent_vars = [] }: RunStarted): void {
    const context = caller === undefined ? context_id : context_id.replace(/^[^/]+\/[^/]+\//, "");
    const listVars = (names: string[]) => listTerms(toText(names.map((name) => [name, vars[name]])));
    this.#add("shown", ROOM.labels, [...listIdTerms(run_id), ...listIdTerms(context)]);
    this.#add("shown", ROOM.labels, listVars(sent_vars));
    // A chat's newest message comes after its history, which may fill the room.
    this.#add("shown", ROOM.request, listTerms(toText([excerptRequest(input), files.map(({ name }) => name), input])));
    if (context !== context_id) this.#add("hidden", ROOM.labels, [hashContext(context_id)]);
    this.#add("hidden", ROOM.labels, listVars(Object.keys(vars)));
  }

  addEvent(event: JournalEvent): void {
    if (event.type === "run.started") this.#addStart(event);
    if (event.type === "run.ended") this.#add("shown", ROOM.answer, listTerms(toText(event.outcome.output)));
    // A call that waits for approval has not started.
    const call = event.type === "pending.opened" ? event.pending : event.type === "tool.started" && event;
    if (call && call.tool !== MEMORY_TOOL) this.#add("hidden", ROOM.call, listTerms(toText(call.arguments)));
  }

  toString(): string {
    return [...this.#terms].join(" ");
  }
}
