// These functions run in the converter's thread, which is sent their source. They may use only each other and globals.
/// <reference path="./saxen.d.ts" />
import type JSZip from "jszip";
import type { DocumentPart, Libraries, Load } from "./conversions.ts";

type Attributes = Record<string, string | undefined>;

/** Is called as each element ends, with its own text and the names of the elements around it. */
type Visit = (name: string, attributes: Attributes, text: string, parents: string[]) => void;

interface Workbook {
  walk(path: string | undefined, visit: Visit): Promise<void>;
  strings: string[];
  /** Writes a number in the style that has this index. */
  write(stored: string, style: number): string;
}

/** Streams, since a tree of a large sheet takes a gigabyte. Names lose their prefixes, which differ by producer. */
function walkXml({ Parser }: Libraries["saxen"], xml: string, visit: Visit): void {
  const names: string[] = [];
  const open: Attributes[] = [];
  let text = "";
  const dropPrefix = (name: string): string => name.slice(name.indexOf(":") + 1);
  const parser = new Parser();
  parser.on("openTag", (name, readAttributes, decode) => {
    const attributes: Attributes = {};
    for (const [key, value] of Object.entries(readAttributes())) attributes[dropPrefix(key)] = decode(value);
    names.push(dropPrefix(name));
    open.push(attributes);
    text = "";
  });
  parser.on("text", (piece, decode) => (text += decode(piece)));
  parser.on("cdata", (piece) => (text += piece));
  parser.on("closeTag", () => visit(names.pop() ?? "", open.pop() ?? {}, text, names));
  // saxen cuts a character reference to 16 bits, which would ruin an emoji.
  const decodeWide = (reference: string, digits: string): string =>
    Number(`0${digits}`) > 0xffff ? String.fromCodePoint(Number(`0${digits}`)) : reference;
  parser.parse(xml.replace(/&#(x[\da-f]+|\d+);/gi, decodeWide));
}

/** A date is written year first, because 01/02/2026 means two things. */
function writeDate(numfmt: Libraries["numfmt"], pattern: string, days: number, is1904: boolean): string {
  if (/\[(h+|m+|s+)\]/i.test(pattern)) return (days < 0 ? "-" : "") + numfmt.format("[h]:mm:ss", Math.abs(days));
  const { year, month, day, hours, minutes, seconds } = numfmt.getFormatDateInfo(pattern);
  const hasDate = year || month || day || days >= 1;
  const hasTime = hours || minutes || seconds || !Number.isInteger(days);
  const plain = [hasDate && "yyyy-mm-dd", hasTime && "hh:mm:ss"].filter(Boolean).join(" ");
  return numfmt.format(plain, hasDate && is1904 ? days + 1462 : days);
}

/** Keeps what the format adds, such as a currency or leading zeros, but never rounds or groups the digits. */
function writeNumber(numfmt: Libraries["numfmt"], pattern: string, value: number): string {
  // Excel has 15 digits. Any more are the noise of binary fractions.
  const tidy = (number: number): number => (Number.isInteger(number) ? number : Number(number.toPrecision(15)));
  if (pattern === "General") return String(tidy(value));
  const { type, scale } = numfmt.getFormatInfo(pattern);
  const exact = tidy(Math.abs(value) * (type === "percent" ? 100 : 1));
  const sign = value < 0 ? "-" : "";
  if (type === "percent") return `${sign}${exact}%`;
  if (scale !== 1 || !["number", "grouped", "currency"].includes(type)) return sign + exact;
  const shown = numfmt.format(pattern, exact).replace(/(?<=\d),(?=\d{3})/g, "");
  if (Number.parseFloat(shown.replace(/^\D+|[^\d.]/g, "")) === exact) return sign + shown.trim();
  const digits = /\d+(\.\d+)?/g;
  return sign + (shown.match(digits)?.length === 1 ? shown.replace(digits, String(exact)).trim() : exact);
}

/** Gives the number format of each style. */
async function readPatterns(numfmt: Libraries["numfmt"], walk: Workbook["walk"], path?: string): Promise<string[]> {
  const custom = new Map<number, string | undefined>();
  const ids: number[] = [];
  await walk(path, (name, { numFmtId = 0, formatCode }, _text, parents) => {
    if (name === "numFmt" && parents.at(-1) === "numFmts") custom.set(Number(numFmtId), formatCode);
    if (name === "xf" && parents.at(-1) === "cellXfs") ids.push(Number(numFmtId));
  });
  return ids.map((id) => {
    // The dates and times that are built into Excel for East Asia.
    const isAsian = (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
    const builtIn = isAsian ? (id === 32 || id === 33 ? "h:mm" : "yyyy-mm-dd") : numfmt.getFormatFromId(id);
    // The sign of a built-in currency format depends on the reader's machine, so none is given.
    // A locale is dropped, as from [$€-407], so that every number has a decimal point.
    const own = custom.get(id)?.replace(/\[\$([^\]-]*)-[^\]]*\]/g, (_tag, sign) => (sign ? `"${sign}"` : ""));
    const pattern = own ?? (id >= 5 && id <= 8 ? "General" : builtIn?.replaceAll("$", ""));
    return pattern && numfmt.isValidFormat(pattern) ? pattern : "General";
  });
}

/** Gives CSV. A run of empty rows becomes one empty line. */
async function readRows({ walk, strings, write }: Workbook, path: string | undefined): Promise<string> {
  const lines: string[] = [];
  let row: string[] = [];
  let lastRow = 0;
  let nextColumn = 0;
  let stored = "";
  let formula = "";
  const readCell = ({ t: type = "n", s: style = "0" }: Attributes): string => {
    if (stored === "") return formula && type !== "str" ? `=${formula}` : "";
    if (type === "b") return ["1", "true"].includes(stored) ? "TRUE" : "FALSE";
    if (type === "n") return write(stored, Number(style));
    const text = type === "s" ? (strings[Number(stored)] ?? "") : stored;
    return text.replace(/_x([\da-f]{4})_/gi, (_all, code) => String.fromCharCode(Number.parseInt(code, 16)));
  };
  await walk(path, (name, attributes, text, parents) => {
    if (!parents.includes("sheetData")) return;
    if (name === "v" || (name === "t" && !parents.includes("rPh"))) stored += text;
    else if (name === "f") formula = text;
    else if (name === "c") {
      const letters = [...(attributes.r?.match(/^[A-Z]{1,3}/)?.[0] ?? "")];
      nextColumn = letters.reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) || nextColumn + 1;
      const cell = readCell(attributes);
      if (cell) row[nextColumn - 1] = /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
      stored = "";
      formula = "";
    } else if (name === "row") {
      if (row.length > 0) {
        const number = Number(attributes.r ?? lastRow + 1);
        if (lines.length > 0 && number > lastRow + 1) lines.push("");
        lines.push(row.join(","));
        lastRow = number;
      }
      row = [];
      nextColumn = 0;
    }
  });
  return lines.join("\n");
}

/** Gives a part for each sheet. A formula gives its last result, or itself if it was never calculated. */
export async function readSheets(load: Load, zip: JSZip): Promise<DocumentPart[]> {
  const saxen = await load("saxen");
  const numfmt = await load("numfmt");
  const walk: Workbook["walk"] = async (path, visit) => {
    if (path === undefined) return;
    const xml = await zip.file(path.startsWith("/") ? path.slice(1) : `xl/${path}`)?.async("string");
    if (xml === undefined) throw new Error(`its part ${path} is missing`);
    walkXml(saxen, xml.replace(/^\ufeff/, ""), visit);
  };
  const links: Attributes[] = [];
  const sheets: Attributes[] = [];
  const strings = [""];
  let is1904 = false;
  await walk("workbook.xml", (name, attributes) => {
    if (name === "sheet") sheets.push(attributes);
    if (name === "workbookPr") is1904 ||= ["1", "true"].includes(attributes.date1904 ?? "");
  });
  await walk("_rels/workbook.xml.rels", (_name, attributes) => links.push(attributes));
  const findPart = (type: string): string | undefined => links.find(({ Type }) => Type?.endsWith(type))?.Target;
  await walk(findPart("/sharedStrings"), (name, _attributes, text, parents) => {
    // rPh holds the pronunciation of Japanese text, which a cell does not show.
    if (name === "t" && !parents.includes("rPh")) strings[strings.length - 1] += text;
    if (name === "si") strings.push("");
  });
  const patterns = await readPatterns(numfmt, walk, findPart("/styles"));
  const write: Workbook["write"] = (stored, style) => {
    const value = Number(stored);
    const pattern = patterns[style] ?? "General";
    if (!Number.isFinite(value) || /^-?\d{16,}$/.test(stored)) return stored;
    if (numfmt.isDateFormat(pattern)) return writeDate(numfmt, pattern, value, is1904);
    return writeNumber(numfmt, pattern, value);
  };
  const parts: DocumentPart[] = [];
  for (const { name, id, state = "visible" } of sheets) {
    const text = await readRows({ walk, strings, write }, links.find(({ Id }) => Id === id)?.Target);
    parts.push({ place: `sheet "${name}"${state === "visible" ? "" : " (hidden)"}`, text });
  }
  return parts;
}

export const SPREADSHEET_FUNCTIONS = [walkXml, writeDate, writeNumber, readPatterns, readRows, readSheets];
