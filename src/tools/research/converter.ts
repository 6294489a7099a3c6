import { once } from "node:events";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { DeptError, messageOf } from "../../definitions/errors.ts";
import { unlessAborted } from "../../policy/halt.ts";
import type { Host } from "../../policy/host.ts";
import { pagesOfPdf, textOfHtml } from "./conversions.ts";

export const MAX_TEXT_LENGTH = 5_000_000;
const MAX_SECS = 20;
const MAX_MB = 1024;
const IDLE_MS = 10_000;

const THREAD = `
const { parentPort } = process.getBuiltinModule("node:worker_threads");
const conversions = { html: ${textOfHtml}, pdf: ${pagesOfPdf} };
parentPort.on("message", async ({ kind, library, input }) => {
  try {
    const pages = await conversions[kind](await import(library), input);
    if (pages.join("").length > ${MAX_TEXT_LENGTH}) throw new Error("it has more than ${MAX_TEXT_LENGTH} characters");
    parentPort.postMessage({ pages });
  } catch (error) {
    parentPort.postMessage({ error: error.message });
  }
});`;

const LIBRARIES = { html: "html-to-text", pdf: "unpdf" };

type Job = { kind: "html"; input: { html: string; url?: string } } | { kind: "pdf"; input: { bytes: Uint8Array } };

/**
 * Turns HTML and PDF into text, one at a time, in a thread that can be stopped. A small file can keep either parser
 * busy for minutes, which on the main thread would stall every run in the process.
 */
class Converter {
  #thread: Worker | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #idle: NodeJS.Timeout | undefined;

  /** Gives a text for each page. A DeptError's message completes a sentence that starts with the document's name. */
  convert(job: Job, signal: AbortSignal): Promise<string[]> {
    const turn = this.#queue.then(() => this.#run(job, signal));
    this.#queue = turn.catch(() => {});
    return unlessAborted(turn, signal);
  }

  async #run(job: Job, signal: AbortSignal): Promise<string[]> {
    signal.throwIfAborted();
    clearTimeout(this.#idle);
    const thread = this.#thread ?? this.#start();
    const overrun = new AbortController();
    // A thread's own limit covers only its heap, and a PDF unpacks into buffers outside that.
    const [deadline, ceiling] = [Date.now() + MAX_SECS * 1000, process.memoryUsage.rss() + MAX_MB * 2 ** 20];
    const watch = setInterval(() => {
      if (Date.now() > deadline) overrun.abort(new Error(`it takes more than ${MAX_SECS} s`));
      if (process.memoryUsage.rss() > ceiling) overrun.abort(new Error(`it takes more than ${MAX_MB} MiB of memory`));
    }, 100);
    const unreadable = (cause: string): DeptError =>
      new DeptError("usage", `cannot be read as ${job.kind.toUpperCase()} (${cause.replace(/\.$/, "")})`);
    let reply: { pages?: string[]; error?: string };
    try {
      const library = pathToFileURL(createRequire(import.meta.url).resolve(LIBRARIES[job.kind])).href;
      thread.postMessage({ ...job, library });
      [reply] = await unlessAborted(unlessAborted(once(thread, "message"), overrun.signal), signal);
    } catch (error) {
      await this.close();
      signal.throwIfAborted();
      throw unreadable(messageOf(error));
    } finally {
      clearInterval(watch);
    }
    this.#idle = setTimeout(() => this.close(), IDLE_MS).unref();
    if (!reply.pages) throw unreadable(String(reply.error));
    return reply.pages;
  }

  #start(): Worker {
    const thread = new Worker(THREAD, { eval: true, env: {}, execArgv: [] });
    // A job hears of its own error. One between jobs must not end the process.
    thread.on("error", () => {
      if (this.#thread === thread) this.#thread = undefined;
    });
    thread.unref();
    this.#thread = thread;
    return thread;
  }

  async close(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    clearTimeout(this.#idle);
    await thread?.terminate();
  }
}

const converterOf = (host: Host): Converter => host.shared("converter", () => new Converter());

export async function readHtml(host: Host, html: string, signal: AbortSignal, url?: string): Promise<string> {
  const [text = ""] = await converterOf(host).convert({ kind: "html", input: { html, url } }, signal);
  return text;
}

/** Gives the text of each page. */
export async function readPdf(host: Host, bytes: Uint8Array, signal: AbortSignal): Promise<string[]> {
  const pages = await converterOf(host).convert({ kind: "pdf", input: { bytes: new Uint8Array(bytes) } }, signal);
  if (!pages.some((page) => page.trim())) throw new DeptError("usage", "is a PDF with no text, such as a scan");
  return pages;
}

export function joinPages(pages: string[]): string {
  return pages.map((text, index) => `[Page ${index + 1}]\n${text}`).join("\n\n");
}
