import { lstatSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { pause, unlessAborted } from "../../base/abort.ts";
import { DeptError, getMessage } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { describeReadError, listFiles, type Unread } from "../../definitions/parse/own-folder.ts";
import type { Host } from "../../policy/host.ts";
import type { LiveRun } from "../../policy/task.ts";
import { type Entry, INDEX_FORMAT, type NewPassage, PassageIndex } from "./passage-index.ts";
import { readPassages } from "./read-passages.ts";

const MAX_BUSY_TRIES = 300;
const BUSY = /database is locked/;
const DAMAGED = /malformed|not a database|corrupt|vtable constructor failed/;

/** What the folder holds now. */
export interface Contents {
  index: PassageIndex;
  files: string[];
  unread: Unread[];
}

/** The change time is in it, since a copy or an archive can bring back a file's old size and modification time. */
function readStamp(path: string): string {
  try {
    const { size, mtimeMs, ctimeMs } = lstatSync(path);
    return `${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return "unseen";
  }
}

/** A folder and its index, which is brought up to date before each use. */
export class Knowledge {
  readonly #root: string;
  readonly #path: string;
  #index: PassageIndex | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor({ dir, stateDir }: Host, root: string) {
    this.#root = root;
    this.#path = join(stateDir, "knowledge", `${sha256(relative(dir, root)).slice(0, 16)}-${INDEX_FORMAT}.db`);
  }

  /** Callers take turns, so that tasks which start together index a file once. One that aborts leaves the rest to the next. */
  use<T>(run: LiveRun, signal: AbortSignal, look: (contents: Contents) => T): Promise<T> {
    const turn = this.#queue.then(() => this.#persist(signal, async () => look(await this.#refresh(run, signal))));
    this.#queue = turn.catch(() => {});
    return unlessAborted(turn, signal);
  }

  /** Waits for another process that is writing, and makes a damaged index anew. */
  async #persist<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    for (let tries = 1, isNew = false; ; tries++) {
      try {
        signal.throwIfAborted();
        return await work();
      } catch (error) {
        signal.throwIfAborted();
        const cause = getMessage(error);
        if (BUSY.test(cause) && tries < MAX_BUSY_TRIES) await pause(100 + Math.random() * 100, signal);
        else if (DAMAGED.test(cause) && !isNew) {
          await this.close();
          for (const suffix of ["", "-wal", "-shm"]) rmSync(this.#path + suffix, { force: true });
          isNew = true;
        } else {
          const remedy = "Check that .dept/knowledge can be written. It is safe to delete.";
          throw new DeptError("unavailable", `The knowledge index cannot be used: ${cause}.`, remedy);
        }
      }
    }
  }

  async #refresh(run: LiveRun, signal: AbortSignal): Promise<Contents> {
    this.#index ??= new PassageIndex(this.#path);
    const index = this.#index;
    const { files, unread } = listFiles(this.#root);
    const known = new Map(index.entries());
    for (const file of files) {
      const stamp = readStamp(`${this.#root}/${file}`);
      const entry = known.get(file);
      known.delete(file);
      const { why } = entry?.stamp === stamp ? entry : await this.#add(run, index, file, stamp, signal);
      if (why) unread.push({ file, why });
    }
    for (const removed of known.keys()) {
      index.replace(removed);
      await nextTurn();
      signal.throwIfAborted();
    }
    return { index, files, unread };
  }

  /** The stamp is from before the reading, so a change during it is seen the next time. */
  async #add(run: LiveRun, index: PassageIndex, file: string, stamp: string, signal: AbortSignal): Promise<Entry> {
    let entry: Entry = { stamp };
    let passages: NewPassage[] = [];
    try {
      passages = await readPassages(this.#root, file, (text) => run.secrets.mask(text), signal);
    } catch (error) {
      // A fault in the file lasts until it changes. One of the machine's may pass, so that file is tried again.
      entry = { stamp: error instanceof DeptError ? stamp : "", why: describeReadError(error) };
    }
    signal.throwIfAborted();
    index.replace(file, entry, passages);
    return entry;
  }

  async close(): Promise<void> {
    this.#index?.close();
    this.#index = undefined;
  }
}
