import { DeptError } from "../base/errors.ts";
import { MAX_PROMPT_BYTES } from "../base/input-limits.ts";
import type { Attachment, GivenFile } from "../journal/events.ts";
import type { Entry } from "../journal/state.ts";
import type { Message } from "../models/model.ts";
import type { Store } from "../store/store.ts";
import { type DocumentFormat, type FileIdentity, getFileKind, identifyFile } from "../tools/documents/formats.ts";

/** For fitting a transcript: what an image or a page commonly takes, as if it were text. */
export const PAGE_BYTES = 6000;
/** For the budget. The dearest known image is about 48,000 tokens, and a page is its picture and its text. */
const MOST_TOKENS = { image: 50_000, pdf: 10_000 };

const KEPT_TEXTS = 4;
const KEPT_MS = 60_000;
const NEVER_ABORTED = new AbortController().signal;

/** A file's text, or else the end of a sentence that starts with its name and says why it has none. */
export type Reading = { text: string; why?: undefined } | { text?: undefined; why: string };

export interface OpenFile extends Pick<FileIdentity, "format" | "media_type"> {
  /** The text has passed no rail, and its secrets are not masked. */
  read(signal?: AbortSignal): Promise<Reading>;
}

/** The last few texts, by their file's digest, so that reading page after page converts a document once. */
const converted = new Map<string, string>();

async function convert(
  format: DocumentFormat,
  digest: string,
  bytes: Uint8Array,
  signal: AbortSignal,
): Promise<Reading> {
  const known = converted.get(digest);
  if (known !== undefined) return { text: known };
  const { joinParts, readDocument } = await import("../tools/documents/converter.ts");
  try {
    const text = joinParts(await readDocument(format, bytes, signal));
    converted.set(digest, text);
    for (const old of [...converted.keys()].slice(0, -KEPT_TEXTS)) converted.delete(old);
    setTimeout(() => converted.delete(digest), KEPT_MS).unref();
    return { text };
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof DeptError)) throw error;
    return { why: error.message };
  }
}

/** Finds what a stored file really is, whatever type it came with. Nothing is converted until it is read. */
export async function openFile(store: Store, file: Attachment): Promise<OpenFile> {
  const bytes = await store.readFile(file.id);
  const identity = await identifyFile(file, bytes);
  async function read(signal: AbortSignal = NEVER_ABORTED): Promise<Reading> {
    if (identity.format === "text") return { text: identity.text };
    if (identity.format === "unreadable") return { why: identity.why };
    if (identity.format === "image") return { why: "is an image" };
    return convert(identity.format, file.sha256, bytes, signal);
  }
  return { format: identity.format, media_type: identity.media_type, read };
}

/** For a reader that is sent a PDF itself, and cannot read a long text in pages. Pass the text through its input rails. */
export async function readAsText(store: Store, file: Attachment): Promise<string | undefined> {
  const { format, read } = await openFile(store, file);
  const text = format === "pdf" ? undefined : (await read()).text;
  return text !== undefined && text.length <= MAX_PROMPT_BYTES ? text : undefined;
}

/** Gives nothing for a PDF that is broken or locked. */
export async function countPages(store: Store, file: Attachment): Promise<number | undefined> {
  if (getFileKind(file) === "image") return 1;
  const [{ getDocumentProxy }, bytes] = await Promise.all([import("unpdf"), store.readFile(file.id)]);
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }).catch(() => undefined);
  const pages = pdf?.numPages;
  await pdf?.destroy();
  return pages;
}

export function listMessageFiles(messages: (Message | Entry)[]): GivenFile[] {
  return messages.flatMap((message) => (message.role === "user" ? (message.files ?? []) : []));
}

export function estimateMaxTokens(files: GivenFile[]): number {
  const getTokens = (file: GivenFile): number => MOST_TOKENS[getFileKind(file) === "pdf" ? "pdf" : "image"];
  return files.reduce((sum, file) => sum + (file.pages ?? 0) * getTokens(file), 0);
}

/** Bytes are read for each request and then dropped, so a run that waits holds none. */
export function loadFileBytes(store: Store, messages: Message[]): Promise<Message[]> {
  return Promise.all(
    messages.map(async (message) => {
      if (message.role !== "user" || !message.files) return message;
      const files = message.files.map(async (file) => ({ ...file, data: await store.readFile(file.id) }));
      return { ...message, files: await Promise.all(files) };
    }),
  );
}
