import { createHash } from "node:crypto";
import { DeptError, refuse } from "../base/errors.ts";
import { FILE_NAME, MEDIA_TYPE, normalizeMediaType } from "../base/file-names.ts";
import { newId } from "../base/ids.ts";
import { formatSize, MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS } from "../base/input-limits.ts";
import { decodeStrictly, decodeText } from "../base/read-text.ts";
import { truncate } from "../base/text.ts";
import type { Team } from "../definitions/compile/team.ts";
import type { Attachment } from "../journal/events.ts";
import type { Store } from "../store/store.ts";
import { identifyFile } from "../tools/documents/formats.ts";
import { cleanText, findReaders, redactsInput } from "./intake.ts";
import type { Worker } from "./worker.ts";

export interface Upload {
  name: string;
  /** Default: application/octet-stream. */
  media_type?: string;
  data: Uint8Array;
}

/** A new file, or the id of one in the store. */
export type GivenFile = Upload | string;
type TypedUpload = Required<Upload>;

const HAS_BASE64 = /^content-transfer-encoding:\s*base64/im;

function toTextFile(name: string, text: string): TypedUpload {
  return { name: `${truncate(name, 196)}.txt`, media_type: "text/plain", data: Buffer.from(text) };
}

/** A file keeps its very bytes, unless it is text that holds a known secret. That is kept masked, as UTF-8. */
async function withoutSecrets({ project }: Worker, upload: TypedUpload): Promise<TypedUpload> {
  if (upload.data.length > MAX_ATTACHMENT_BYTES) return upload;
  const secrets = project.secrets();
  const text = decodeText(upload.data);
  const masked = secrets.mask(text);
  if (masked === text || decodeStrictly(upload.data) === undefined) return upload;
  // A mask inside base64 would garble all that follows it, so such an email is kept as its text.
  const email = HAS_BASE64.test(text) ? await readText(upload) : undefined;
  if (!email || email.isPlain) return { ...upload, data: Buffer.from(masked) };
  return toTextFile(upload.name, secrets.mask(email.text));
}

/** Gives nothing for an image, or for a file that cannot be read. */
async function readText(upload: TypedUpload): Promise<{ text: string; isPlain: boolean } | undefined> {
  const identity = await identifyFile(upload, upload.data);
  if (identity.format === "text") return { text: identity.text, isPlain: true };
  // Text in an old code page is no use to a model, yet its digits and addresses are there for anyone to read.
  if (identity.format === "unreadable" && !upload.data.includes(0))
    return { text: decodeText(upload.data), isPlain: true };
  if (identity.format === "image" || identity.format === "unreadable") return undefined;
  const { joinParts, readDocument } = await import("../tools/documents/converter.ts");
  const parts = await readDocument(identity.format, upload.data, new AbortController().signal).catch(() => undefined);
  return parts && { text: joinParts(parts), isPlain: false };
}

/** A file keeps its very bytes, unless the team's input rails redact some of its text. A document is then kept as that text. */
async function withoutPii({ project }: Worker, team: Team | undefined, upload: TypedUpload): Promise<TypedUpload> {
  const readers = team ? findReaders(team) : [];
  if (!redactsInput(readers) || upload.data.length > MAX_ATTACHMENT_BYTES) return upload;
  const clean = (text: string): string => cleanText(readers, project.secrets(team), text);
  // An address takes the extension with it, and the file's bytes still tell its format.
  const name = truncate(clean(upload.name), 200);
  const read = await readText(upload);
  const text = read ? clean(read.text) : "";
  if (!read || text === read.text) return name === upload.name ? upload : { ...upload, name };
  return read.isPlain ? { ...upload, name, data: Buffer.from(text) } : toTextFile(name, text);
}

function describe(id: string, { name, media_type, data }: TypedUpload): Attachment {
  const sha256 = createHash("sha256").update(data).digest("hex");
  // macOS gives names with their accents apart, and a model writes them composed.
  return { id, name: name.normalize(), media_type, size: data.length, sha256 };
}

/** `team` is the one that it is meant for, where that is known. */
export async function saveFile(worker: Worker, upload: Upload, caller?: string, team?: Team): Promise<Attachment> {
  const { name, media_type: given = "application/octet-stream" } = upload;
  const media_type = normalizeMediaType(given);
  if (typeof name !== "string" || !FILE_NAME.test(name)) {
    refuse("That is not a valid file name.", "Use 1 to 200 characters, with no slash.");
  }
  if (!MEDIA_TYPE.test(media_type) || !(upload.data instanceof Uint8Array)) {
    refuse(`${name} lacks its bytes or a valid media type.`, "Give a type such as image/png.");
  }
  const named = { name: worker.project.secrets().mask(name), media_type, data: upload.data };
  const kept = await withoutPii(worker, team, await withoutSecrets(worker, named));
  if (kept.data.length > MAX_ATTACHMENT_BYTES) {
    throw new DeptError("too_large", `${name} is larger than ${formatSize(MAX_ATTACHMENT_BYTES)}.`, "Send less of it.");
  }
  const file = describe(newId("file"), kept);
  await worker.store.saveFile({ ...file, owner: caller ?? null }, kept.data);
  return file;
}

/** To a caller, another's file is the same as none. */
export async function findFile(store: Store, id: string, caller: string | undefined): Promise<Attachment> {
  const stored = await store.file(id);
  if (!stored || (caller !== undefined && stored.owner !== caller)) {
    throw new DeptError("not_found", `There is no file "${id}".`, "Upload it first.");
  }
  const { owner: _owner, ...file } = stored;
  return file;
}

/** An upload that named no team is redacted where it lies. A file that a run has used stays that run's, and is copied. */
async function attachStored(worker: Worker, team: Team, id: string, caller?: string): Promise<Attachment> {
  const { store } = worker;
  const stored = await findFile(store, id, caller);
  if (!redactsInput(findReaders(team))) return stored;
  const upload = { name: stored.name, media_type: stored.media_type, data: await store.readFile(id) };
  const kept = await withoutPii(worker, team, upload);
  if (kept === upload) return stored;
  const file = describe(id, kept);
  return (await store.replaceUnusedFile(file, kept.data)) ? file : saveFile(worker, kept, caller);
}

export async function attach(worker: Worker, team: Team, files: GivenFile[], caller?: string): Promise<Attachment[]> {
  if (files.length > MAX_ATTACHMENTS) {
    throw new DeptError("too_large", `A request has at most ${MAX_ATTACHMENTS} files.`, "Send fewer.");
  }
  return Promise.all(
    files.map((file) =>
      typeof file === "string" ? attachStored(worker, team, file, caller) : saveFile(worker, file, caller, team),
    ),
  );
}
