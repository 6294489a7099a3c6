import { textIn } from "../definitions/read-text.ts";
import type { Attachment, GivenFile } from "../journal/events.ts";
import type { Store } from "../journal/store.ts";
import type { Message } from "../models/model.ts";

const IMAGE = /^image\/(png|jpeg|gif|webp)$/;
const TEXT = /^text\/|[/+](json|xml|yaml|toml|x-ndjson|sql|javascript)$/;

/** For fitting a transcript: what an image or a page commonly takes, as if it were text. */
export const PAGE_BYTES = 6000;
/** For the budget. The dearest known image is about 48,000 tokens, and a page is its picture and its text. */
const MOST_TOKENS = { image: 50_000, pdf: 10_000 };

export function kindOf({ media_type }: Pick<Attachment, "media_type">): "image" | "pdf" | "text" | undefined {
  if (IMAGE.test(media_type)) return "image";
  return media_type === "application/pdf" ? "pdf" : TEXT.test(media_type) ? "text" : undefined;
}

/** Gives nothing for a file of another kind, or in an encoding that would be misread. */
export async function readAsText(store: Store, file: Attachment): Promise<string | undefined> {
  return kindOf(file) === "text" ? textIn(await store.bytesOf(file.id)) : undefined;
}

/** Gives nothing for a PDF that is broken or locked. */
export async function pagesOf(store: Store, file: Attachment): Promise<number | undefined> {
  if (kindOf(file) === "image") return 1;
  const [{ getDocumentProxy }, bytes] = await Promise.all([import("unpdf"), store.bytesOf(file.id)]);
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }).catch(() => undefined);
  const pages = pdf?.numPages;
  await pdf?.destroy();
  return pages;
}

export function filesIn(messages: Message[]): GivenFile[] {
  return messages.flatMap((message) => (message.role === "user" ? (message.files ?? []) : []));
}

export function mostTokensOf(files: GivenFile[]): number {
  return files.reduce(
    (sum, file) => sum + (file.pages ?? 0) * MOST_TOKENS[kindOf(file) === "pdf" ? "pdf" : "image"],
    0,
  );
}

/** Bytes are read for each request and then dropped, so a run that waits holds none. */
export function withBytes(store: Store, messages: Message[]): Promise<Message[]> {
  return Promise.all(
    messages.map(async (message) => {
      if (message.role !== "user" || !message.files) return message;
      const files = message.files.map(async (file) => ({ ...file, data: await store.bytesOf(file.id) }));
      return { ...message, files: await Promise.all(files) };
    }),
  );
}
