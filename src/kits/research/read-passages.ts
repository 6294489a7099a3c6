import { DeptError } from "../../base/errors.ts";
import { decodeStrictly } from "../../base/read-text.ts";
import { truncate } from "../../base/text.ts";
import { readOwnFile } from "../../definitions/parse/own-folder.ts";
import { decodeWebText } from "../../net/response-text.ts";
import type { DocumentPart } from "../../tools/documents/conversions.ts";
import { MAX_TEXT_LENGTH, readDocument, readHtml } from "../../tools/documents/converter.ts";
import { identifyFile } from "../../tools/documents/formats.ts";
import type { NewPassage } from "./passage-index.ts";
import { splitPassages } from "./passages.ts";

const MAX_BYTES = 32 * 2 ** 20;
const MAX_PASSAGES = 20_000;
const MAX_HEADER_LENGTH = 400;

export const IS_A_PICTURE = "is a picture";

interface Contents {
  parts: DocumentPart[];
  hasHeadings?: boolean;
  isTable?: boolean;
  /** Whether the text's lines are the file's own, and so can be cited. */
  hasLines?: boolean;
}

const decodeHtml = (bytes: Uint8Array): string => decodeWebText(bytes, { isHtml: true });

async function readContents(name: string, bytes: Buffer, signal: AbortSignal): Promise<Contents> {
  const html = /\.x?html?$/i.test(name) ? decodeStrictly(bytes, decodeHtml) : undefined;
  if (html !== undefined) return { parts: [{ text: await readHtml(html, signal) }], hasHeadings: true };
  const found = await identifyFile({ name }, bytes);
  // An SVG is text, but nearly all of it is coordinates.
  if (found.format === "image" || /\.svg$/i.test(name)) throw new DeptError("usage", IS_A_PICTURE);
  if (found.format === "unreadable") throw new DeptError("usage", found.why);
  if (found.format !== "text") {
    const parts = await readDocument(found.format, bytes, signal);
    return { parts, hasHeadings: found.format === "word", isTable: found.format === "excel" };
  }
  const { text } = found;
  if (text.length > MAX_TEXT_LENGTH) throw new DeptError("too_large", `has more than ${MAX_TEXT_LENGTH} characters`);
  const hasHeadings = /\.(md|markdown|mdx)$/i.test(name);
  return { parts: [{ text }], hasHeadings, isTable: /\.[ct]sv$/i.test(name), hasLines: true };
}

/** Rows mean little without the names of their columns. A title above those has fewer cells. */
function findHeaderRow(table: string): string {
  const rows = table.trimStart().split("\n", 5);
  const counts = rows.map((row) => row.match(/("[^"]*"|[^,;\t])+/g)?.length ?? 0);
  return truncate(rows[counts.findIndex((count) => count > Math.max(...counts) / 2)] ?? "", MAX_HEADER_LENGTH);
}

type Mask = (text: string) => string;

/** Secrets are masked before the text is cut. A DeptError's message completes a sentence that starts with the file's name. */
export async function readPassages(root: string, file: string, mask: Mask, signal: AbortSignal): Promise<NewPassage[]> {
  const bytes = await readOwnFile(root, file, MAX_BYTES);
  const { parts, hasHeadings = false, isTable, hasLines } = await readContents(file, bytes, signal);
  const passages = parts.flatMap((part) => {
    const whole = mask(part.text);
    const partName = part.place && mask(part.place);
    const header = isTable ? findHeaderRow(whole) : "";
    return splitPassages(whole, hasHeadings).map(({ heading, lines: [first, last], text }) => {
      const lines = first === last ? `line ${first}` : `lines ${first}-${last}`;
      return {
        heading: heading || (isTable && partName) || "",
        place: [partName, heading && `"${heading}"`, hasLines && lines].filter(Boolean).join(", "),
        text: text.includes(header.trimEnd()) ? text : `[Top row: ${header}]\n${text}`,
      };
    });
  });
  if (passages.length > MAX_PASSAGES) throw new DeptError("too_large", `has more than ${MAX_PASSAGES} passages`);
  return passages;
}
