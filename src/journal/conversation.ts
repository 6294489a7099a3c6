import type { Summary } from "./events.ts";
import { disownSession, fold } from "./fold.ts";
import type { RunState, TaskState } from "./state.ts";
import type { RunReader } from "./store.ts";

/** A thread is the tasks that share one history. The entry member's runs through the whole context. */
export const ENTRY_THREAD = "entry";

/** A summary is due well before this. It bounds a conversation that has none, such as one with scripted replies. */
const MAX_RUNS_READ = 100;
const ROWS_AT_ONCE = 64;

/** The summary that a turn of a conversation made of the turns before it. */
interface Checkpoint {
  summary: Summary;
  /** Whose history it stands for. With none, it stands for the requests and answers of a pipeline or a workflow. */
  thread?: string;
}

/** Of the summaries that the steps of one graph made of its earlier requests, the one that stands for most. */
export function findRecap(steps: TaskState[]): Summary | undefined {
  const recaps = steps.flatMap(({ recap }) => recap ?? []);
  return recaps.sort((a, b) => (a.keeps ?? 0) - (b.keeps ?? 0) || (b.into ?? 0) - (a.into ?? 0))[0];
}

export function listRoots({ tasks }: RunState): TaskState[] {
  return [...tasks.values()].filter(({ parent }) => !parent);
}

/** A peer department's task has no history of its own: its entry member or its steps have. */
function findCheckpoint(tasks: TaskState[], thread: string): Checkpoint | undefined {
  const own = tasks.findLast((task) => task.thread === thread);
  if (own?.summary?.carried) return { summary: own.summary, thread };
  const inner = own?.children.filter(({ call }) => !call);
  if (inner) return findCheckpoint(inner, `${thread}:${ENTRY_THREAD}`);
  const summary = findRecap(tasks);
  return summary && { summary };
}

/** Is shown the turns of a conversation, newest first, and says when those before them are all in a summary. */
class Lookback {
  checkpoint?: Checkpoint;
  #left = Number.POSITIVE_INFINITY;

  get isDone(): boolean {
    return this.#left <= 0;
  }

  pass(run: RunState, tasks: TaskState[], thread: string): void {
    const { checkpoint } = this;
    if (!checkpoint) {
      this.checkpoint = findCheckpoint(tasks, thread);
      if (this.checkpoint) this.#left = this.checkpoint.summary.keeps ?? 0;
    } else if (checkpoint.thread === undefined || run.threads.has(checkpoint.thread)) this.#left -= 1;
  }
}

/** Newest first. A fork's context goes on from the conversation that the forked run saw. */
async function* listRunsBefore(store: RunReader, context: string, run: string): AsyncIterable<string> {
  for (let before = run; ; ) {
    const rows = await store.runs({ limit: ROWS_AT_ONCE, context, before });
    for (const { run_id } of rows) {
      before = run_id;
      yield run_id;
    }
    if (rows.length < ROWS_AT_ONCE) break;
  }
  const forked = await store.forkedFrom(context);
  if (forked) yield* listRunsBefore(store, forked.context_id, forked.run_id);
}

const outerThread = (thread: string): string => thread.replace(/(:entry)+$/, "");

/**
 * What a run knows of the runs before it in its context. It reads back only as far as the last summary, so the work
 * does not grow with the conversation. A member's own thread is read when a task continues it.
 */
export class Conversation {
  /** The newest summary among `runs`. */
  summary?: Summary;
  readonly #store: RunReader;
  readonly #own: RunState;
  /** The newest runs, with none missing between them. Oldest first, as are the lists below. */
  readonly #recent: RunState[] = [];
  /** Those that were waiting when the summary was made. */
  readonly #open: RunState[] = [];
  /** By thread, its runs from before the recent ones. */
  readonly #older = new Map<string, RunState[]>();
  readonly #cutThreads = new Set<string>();

  constructor(store: RunReader, own: RunState) {
    this.#store = store;
    this.#own = own;
  }

  /** Oldest first. */
  get runs(): RunState[] {
    return [...this.#open, ...this.#recent];
  }

  /** Oldest first, with those of this run. */
  listTasks(thread: string): TaskState[] {
    const runs = [...(this.#older.get(outerThread(thread)) ?? this.#open), ...this.#recent, this.#own];
    return runs.flatMap(({ threads }) => threads.get(thread) ?? []);
  }

  /** Whether the thread has earlier tasks that are neither read nor in a summary. */
  isCut(thread: string): boolean {
    return this.#cutThreads.has(outerThread(thread));
  }

  /** Gives nothing for a run that has been pruned. */
  async #read(id: string): Promise<RunState | undefined> {
    const events = await this.#store.read(id);
    const run = events.length > 0 ? fold(events) : undefined;
    if (run?.start.context_id !== this.#own.start.context_id) run?.tasks.forEach(disownSession);
    return run;
  }

  #listEarlier(): AsyncIterable<string> {
    return listRunsBefore(this.#store, this.#own.start.context_id, this.#own.start.run_id);
  }

  async load(): Promise<void> {
    const lookback = new Lookback();
    for await (const id of this.#listEarlier()) {
      if (this.#recent.length >= MAX_RUNS_READ) {
        this.#cutThreads.add(ENTRY_THREAD);
        break;
      }
      const run = await this.#read(id);
      if (!run) break;
      this.#recent.unshift(run);
      lookback.pass(run, listRoots(run), ENTRY_THREAD);
      if (lookback.isDone) break;
    }
    this.summary = lookback.checkpoint?.summary;
    for (const id of this.summary?.carried?.open ?? []) {
      const run = await this.#read(id);
      if (run) this.#open.push(run);
    }
  }

  /** Looks for the newest task of a thread that a model has named, however long ago that was. */
  async findThread(thread: string): Promise<void> {
    const isKnown = [this.#own, ...this.#recent].some(({ threads }) => threads.has(thread));
    if (isKnown || this.#older.has(thread) || !/-[0-9a-f]{12}$/.test(thread)) return;
    for await (const id of this.#listEarlier()) {
      const run = await this.#read(id);
      if (!run?.threads.has(thread)) continue;
      if (!this.#older.has(thread)) this.#older.set(thread, [run]);
      return;
    }
  }

  /** Reads a member's own thread back to its last summary, by the link that each task has to the one before it. */
  async loadThread(task: TaskState): Promise<void> {
    const { thread } = task;
    if (thread === ENTRY_THREAD || thread !== outerThread(thread)) return;
    const own = this.#own.threads.get(thread) ?? [];
    const older: RunState[] = [];
    const lookback = new Lookback();
    let next = own[0]?.follows;
    if (next === undefined) return;
    while (next !== undefined && !lookback.isDone && older.length < MAX_RUNS_READ) {
      const id: string = next;
      const recent = this.#recent.find(({ start }) => start.run_id === id);
      const run = recent ?? (await this.#read(id));
      const tasks = run?.threads.get(thread) ?? [];
      if (run && !recent) older.unshift(run);
      for (const one of tasks.toReversed()) lookback.pass(run as RunState, [one], thread);
      next = tasks[0]?.follows;
    }
    this.#older.set(thread, older);
    if (next !== undefined && !lookback.isDone) this.#cutThreads.add(thread);
  }
}
