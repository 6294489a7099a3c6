import { DeptError } from "../base/errors.ts";
import { createHandle } from "../engine/handle.ts";
import type { Attachment, JournalEvent } from "../journal/events.ts";
import { isForStarter } from "../journal/events.ts";
import { fold } from "../journal/fold.ts";
import type { Store } from "../store/store.ts";
import type { CallerResult } from "./caller-view.ts";
import { findOwnRun, type Scope } from "./scopes/scope.ts";

export interface TranscriptMessage {
  id: string;
  from: "caller" | "team";
  content: unknown;
}

/** A run at one moment, as a conversation between its caller and the team. */
export interface Transcript {
  result: CallerResult;
  changedAt: string;
  /** The request, the questions and the caller's own answers. What an operator answered is left out. */
  messages: TranscriptMessage[];
  /** One member gave one reply, and called no tool and asked nobody. */
  isSingleReply: boolean;
  /** Reads one of the files that the run handed back. */
  readFile(id: string): Promise<Attachment & { data: Buffer }>;
}

function toMessages({ run_id, caller }: CallerResult, event: JournalEvent): TranscriptMessage[] {
  const fromCaller = (id: string | undefined, content: unknown): TranscriptMessage[] => [
    { id: id ?? `${run_id}-${event.id}`, from: "caller", content },
  ];
  if (event.type === "run.started") return fromCaller(event.request?.message_id, event.input);
  if (event.type === "pending.opened" && isForStarter(event.pending)) {
    return [{ id: event.pending.id, from: "team", content: event.pending.question ?? "" }];
  }
  if (event.type !== "pending.closed") return [];
  const { verdict, by, message_id, text } = event.decision;
  return verdict === "answered" && by === caller ? fromCaller(message_id, text) : [];
}

/** The events have passed no rail, so only what is picked from them here is shown. */
export function buildTranscript(
  store: Store,
  result: CallerResult,
  events: JournalEvent[],
  changedAt: string,
): Transcript {
  const count = (...types: JournalEvent["type"][]): number => events.filter(({ type }) => types.includes(type)).length;
  return {
    result,
    changedAt,
    messages: events.flatMap((event) => toMessages(result, event)),
    isSingleReply:
      count("task.started") === 1 && count("model.replied") === 1 && count("tool.ended", "pending.opened") === 0,
    async readFile(id) {
      const file = result.files.find((handed): handed is Attachment => "id" in handed && handed.id === id);
      if (file) return { ...file, data: Buffer.from(await store.readFile(id)) };
      throw new DeptError("not_found", `${result.run_id} handed back no such file.`, "Use a link from its result.");
    },
  };
}

/** An answer is in the run's inbox before it is an event. Until then, a repeat of it looks like a new message. */
function hasUnreadAnswer(result: CallerResult, events: JournalEvent[]): boolean {
  return [...fold(events).pendings.values()].some(
    ({ pending, decision }) =>
      isForStarter(pending) && !decision && !result.pending.some(({ id }) => id === pending.id),
  );
}

export async function readTranscript(scope: Scope, id: string, withAnswers: boolean): Promise<Transcript> {
  const { store } = scope.worker;
  const row = await findOwnRun(scope, id);
  const run = scope.show.run(createHandle(scope.worker, row, { takeOver: scope.takeOver }));
  const result = await run.snapshot();
  const events = (await store.readOutlined(id)).filter((event) => event.id <= result.last_event_id);
  if (!withAnswers || !hasUnreadAnswer(result, events)) return buildTranscript(store, result, events, row.changed_at);
  for await (const { type } of run.events({ after: result.last_event_id })) if (type === "pending.closed") break;
  return readTranscript(scope, id, false);
}
