import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { DeptError, getMessage } from "../../base/errors.ts";
import { withoutNul } from "../sql.ts";
import type { Value } from "./connection.ts";

/** The thread is text, so that it needs no file of its own in the build. A sort that outgrows its cache goes to disk. */
const THREAD = `
  const { parentPort, workerData: { driver, file } } = require("node:worker_threads");
  const database = new (require(driver).DatabaseSync)(file, { readOnly: true, timeout: 10000 });
  let now;
  database.exec("PRAGMA cache_size = -16000");
  database.function("now_ms", { deterministic: true }, () => now);
  parentPort.on("message", (query) => {
    if (!query) return database.close(), parentPort.close();
    now = query.now;
    try {
      parentPort.postMessage({ rows: database.prepare(query.text).all(...query.values) });
    } catch (error) {
      parentPort.postMessage({ error: error.message });
    }
  });`;

/** Reads a SQLite file on a thread of its own, one query at a time, since the driver blocks the thread that calls it. */
export class Scanner {
  readonly #file: string;
  #thread?: Worker;
  #last: Promise<unknown> = Promise.resolve();

  constructor(file: string) {
    this.#file = file;
  }

  /** `now` is what `now_ms()` gives. */
  all<Row>(now: number, text: string, ...values: Value[]): Promise<Row[]> {
    const rows = this.#last.then(() => this.#ask<Row>({ now, text, values: values.map(withoutNul) }));
    this.#last = rows.catch(() => {});
    return rows;
  }

  async #ask<Row>(query: { now: number; text: string; values: Value[] }): Promise<Row[]> {
    const thread = this.#thread ?? this.#start();
    try {
      thread.ref();
      thread.postMessage(query);
      const [{ rows, error }] = await once(thread, "message");
      if (error) throw new Error(error);
      return rows;
    } catch (error) {
      const remedy = "Check that it is a Dept store, and that you may read it.";
      throw new DeptError("store", `The store ${this.#file} cannot be read: ${getMessage(error)}.`, remedy);
    } finally {
      thread.unref();
    }
  }

  #start(): Worker {
    const workerData = { file: this.#file, driver: createRequire(import.meta.url).resolve("@photostructure/sqlite") };
    this.#thread = new Worker(THREAD, { eval: true, env: {}, execArgv: [], workerData });
    // A query hears of the error itself, and the next one starts a new thread.
    return this.#thread.on("error", () => (this.#thread = undefined));
  }

  async close(): Promise<void> {
    await this.#last;
    const thread = this.#thread;
    this.#thread = undefined;
    thread?.ref();
    thread?.postMessage(null);
    if (thread) await once(thread, "exit").catch(() => {});
  }
}
