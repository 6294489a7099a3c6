import { decodeStrictly } from "../../base/read-text.ts";

export const MEDIA_TYPES = {
  pdf: "application/pdf",
  word: "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
  excel: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  email: "message/rfc822",
};

/** A format that has to be converted before it can be read as text. */
export type DocumentFormat = keyof typeof MEDIA_TYPES;

/** What a file really is. `why` completes a sentence that starts with the file's name. */
export type FileIdentity = { media_type: string } & (
  | { format: "text"; text: string }
  | { format: "image" }
  | { format: DocumentFormat }
  | { format: "unreadable"; why: string }
);

/** What the sender says that a file is. */
export interface Label {
  name: string;
  media_type?: string;
}

const UNTYPED = "application/octet-stream";
const IMAGE = /^image\/(png|jpeg|gif|webp)$/;
const TEXT = /^text\/|[/+](json|xml|yaml|toml|x-ndjson|sql|javascript)$/;
/** These also match templates, and files with macros. */
const WORD = /wordprocessingml|ms-word\./;
const EXCEL = /spreadsheetml|ms-excel\.(sheet|template)\.macro/;
/** Text under such a name is a broken file, such as an error page that was saved in its place. */
const NEVER_TEXT = /\.(png|jpe?g|gif|webp|pdf|zip)$/i;
const MAIL_HEADER = /^([\w-]+:|From )/;
const LOCKED_MARK = Buffer.from("EncryptedPackage", "utf16le");

export const IS_LOCKED = "is locked with a password";

/** Goes by the media type alone. */
export function getFileKind({ media_type }: { media_type: string }): "image" | "pdf" | "text" | undefined {
  if (IMAGE.test(media_type)) return "image";
  return media_type === MEDIA_TYPES.pdf ? "pdf" : TEXT.test(media_type) ? "text" : undefined;
}

const asDocument = (format: DocumentFormat): FileIdentity => ({ format, media_type: MEDIA_TYPES[format] });

async function identifyBinary(name: string, claimed: string, bytes: Buffer): Promise<FileIdentity> {
  const { fileTypeFromBuffer } = await import("file-type");
  const found = await fileTypeFromBuffer(bytes).catch(() => undefined);
  const media_type = found?.mime.replace("image/apng", "image/png") ?? claimed;
  const unreadable = (why: string): FileIdentity => ({ format: "unreadable", media_type, why });
  if (IMAGE.test(media_type)) return { format: "image", media_type };
  if (found?.ext === "cfb") {
    // Office keeps a locked file of today in the container of its old formats.
    const isLocked = bytes.includes(LOCKED_MARK);
    return unreadable(isLocked ? IS_LOCKED : "is in an old Office format: save it as .docx, .xlsx, .eml or PDF");
  }
  const isVague = found === undefined || found.ext === "zip";
  if (WORD.test(media_type) || (isVague && /\.docx$/i.test(name))) return asDocument("word");
  if (EXCEL.test(media_type) || (isVague && /\.xlsx$/i.test(name))) return asDocument("excel");
  if (media_type === MEDIA_TYPES.pdf || (isVague && /\.pdf$/i.test(name))) return asDocument("pdf");
  if (found) return unreadable(`is a .${found.ext} file, and that format cannot be read`);
  if (NEVER_TEXT.test(name)) return unreadable("is broken");
  return unreadable("is not UTF-8 text (it holds NUL bytes), and is in no known format");
}

/** Goes by the bytes first, since senders often give no type or a wrong one: by its extension, `a.ts` is a video. */
export async function identifyFile({ name, media_type = UNTYPED }: Label, data: Uint8Array): Promise<FileIdentity> {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  const start = bytes.toString("latin1", 0, 100);
  if (start.startsWith("%PDF-")) return asDocument("pdf");
  if ((media_type === MEDIA_TYPES.email || /\.eml$/i.test(name)) && MAIL_HEADER.test(start)) return asDocument("email");
  const isCalledText = TEXT.test(media_type);
  if (isCalledText || !NEVER_TEXT.test(name)) {
    const text = decodeStrictly(bytes);
    if (text !== undefined) return { format: "text", media_type: isCalledText ? media_type : "text/plain", text };
    // Binary formats hold zero bytes, and text in a code page does not.
    if (!bytes.includes(0) && !IMAGE.test(media_type)) {
      return { format: "unreadable", media_type, why: "is not UTF-8 text: save it with that encoding" };
    }
  }
  return identifyBinary(name, media_type, bytes);
}
