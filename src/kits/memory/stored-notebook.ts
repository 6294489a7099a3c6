import { newId } from "../../base/ids.ts";
import type { CallPart } from "../../journal/events.ts";
import { listCalls, type TaskState } from "../../journal/state.ts";
import type { Message } from "../../models/model.ts";
import type { Task } from "../../policy/task.ts";
import type { Memories, Note } from "../../store/memories/in-runs.ts";
import type { References } from "../../tools/equipment.ts";
import type { Arguments } from "../../tools/tool.ts";
import { RECALL, REMEMBER } from "./declared.ts";
import type { Notebook } from "./notebook.ts";
import { cleanText, formatNote, screenText } from "./text.ts";

// A journal never holds a memory's text, only `[memory <id>]`. The text is put in for each request, from the task's own
// scope. So deleting its row takes it out of every run, conversation and fork at once.

const REFERENCES = /\[memory (mem_[0-9a-f]{20})\]/g;
const WHOLE_REFERENCE = new RegExp(`^${REFERENCES.source}$`);
const GONE = "[This note is no longer available.]";

const listIds = (text = ""): string[] => [...text.matchAll(REFERENCES)].map(([, id]) => id as string);

function listReferred(task: TaskState): string[] {
  return listCalls(task).flatMap(({ part, result }) => {
    if (part.tool === REMEMBER.name) return listIds(part.input);
    return part.tool === RECALL.name ? listIds(result?.text) : [];
  });
}

export class StoredNotebook implements Notebook {
  readonly references: References = {
    store: (call, args) => this.#storeTexts(call, args),
    load: (thread) => this.#load(thread),
    expandInstructions: (text) => this.#expandNotes(text),
    expandMessage: (message) => this.#expandMessage(message),
  };
  readonly readOnly?: string;
  readonly #task: Task;
  readonly #memories: Memories;
  /** What this task wrote or forgot. It goes on seeing those, so that its own calls never change its prompt. */
  readonly #own = new Map<string, Note>();
  #loaded = new Map<string, Note>();

  constructor(task: Task, memories: Memories) {
    this.#task = task;
    this.#memories = memories;
    if (task.run.state.start.fork) this.readOnly = "This run is a fork, which changes no notes. Go on with your work.";
  }

  listNewest = (limit: number) => this.#memories.listNewest(limit);
  search = (query: string, limit: number) => this.#memories.search(query, limit);
  keep = (text: string, outside: string | null) => this.#memories.keep(text, outside);
  cite = (id: string): string => `[memory ${id}]`;

  async remove(id: string): Promise<boolean> {
    const [note] = await this.#memories.read([id]);
    if (note) this.#own.set(id, note);
    return this.#memories.remove(id);
  }

  async withText<T>(recorded: string, work: (text: string | undefined) => Promise<T>): Promise<T> {
    // The model's own argument is always a reference. One that a person has changed is not.
    const id = WHOLE_REFERENCE.exec(recorded)?.[1];
    const result = await work(id === undefined ? cleanText(recorded) : (await this.#read([id])).get(id)?.text);
    if (id !== undefined) await this.#memories.removeDraft(id);
    return result;
  }

  /** Every text is taken out, since a model may first give it under a wrong name. */
  async #storeTexts(call: CallPart, args: Arguments): Promise<CallPart> {
    if (call.tool !== REMEMBER.name) return call;
    const entries: [string, unknown][] = [];
    for (const [name, value] of Object.entries(args)) {
      entries.push([name, typeof value === "string" ? await this.#storeText(value) : value]);
    }
    return { ...call, input: JSON.stringify(Object.fromEntries(entries)) };
  }

  async #storeText(written: string): Promise<string> {
    const text = this.#task.run.secrets.mask(cleanText(written));
    const id = await this.#memories.saveDraft(text);
    if (id !== undefined && !this.#own.has(id)) this.#own.set(id, { id, text, outside: null, kept_at: null });
    return this.cite(id ?? newId("mem"));
  }

  async #read(ids: string[]): Promise<Map<string, Note>> {
    const stored = ids.length > 0 ? await this.#memories.read(ids) : [];
    const notes = new Map(stored.map((note) => [note.id, note]));
    const missing = ids.flatMap((id) => (notes.has(id) ? [] : (this.#own.get(id) ?? [])));
    if (missing.length > 0 && !(await this.#memories.wasErased())) for (const note of missing) notes.set(note.id, note);
    return notes;
  }

  async #load(thread: TaskState[]): Promise<void> {
    const ids = [...(this.#task.state.recalled?.memories ?? []), ...thread.flatMap(listReferred)];
    this.#loaded = await this.#read([...new Set(ids)]);
  }

  #expandNotes(text: string): string {
    return text.replace(REFERENCES, (_reference, id: string) => {
      const note = this.#loaded.get(id);
      return note ? formatNote(this.#task, note) : `- ${GONE}`;
    });
  }

  #expandCall(call: CallPart): CallPart {
    if (call.tool !== REMEMBER.name) return call;
    const input = call.input.replace(REFERENCES, (_reference, id: string) => {
      const note = this.#loaded.get(id);
      return JSON.stringify(note ? screenText(this.#task, note.text) : GONE).slice(1, -1);
    });
    return { ...call, input };
  }

  #expandMessage(message: Message): Message {
    if (message.role === "user") return message;
    if (message.role === "assistant") {
      return { ...message, parts: message.parts.map((part) => (part.type === "call" ? this.#expandCall(part) : part)) };
    }
    const results = message.results.map((result) =>
      result.tool === RECALL.name ? { ...result, text: this.#expandNotes(result.text) } : result,
    );
    return { ...message, results };
  }
}
