import { getMessage } from "../../base/errors.ts";
import { parseExactly } from "../../base/exact-numbers.ts";
import { MAX_PROMPT_BYTES } from "../../base/input-limits.ts";
import { readLines } from "../../base/read-text.ts";
import { SyntaxProblem } from "../../definitions/parse/source.ts";

/** In bytes, for a line, or for a row whose cells hold line breaks. */
const MAX_ROW = 2 * MAX_PROMPT_BYTES;
const DELIMITERS = [",", ";", "\t"];
/** Excel's own way of naming the delimiter, on a line before the header. */
const NAMED_DELIMITER = /^"?sep=(.)"?\s*$/i;

/** A row that is not empty, with the line that it starts on. A fault in one does not hide those after it. */
export type Row = { line: number } & ({ cells: string[] } | { value: unknown } | { fault: SyntaxProblem });

const tooLong = (line: number): SyntaxProblem =>
  new SyntaxProblem(line, "The row is longer than 2 MiB.", "Shorten it, or close a quotation mark that it opens.");

type Reader = { take(text: string, line: number): Promise<Row[]>; end(): Promise<Row[]> };

const jsonLines: Reader = {
  async take(text, line) {
    try {
      return text.trim() ? [{ line, value: parseExactly(text) }] : [];
    } catch (error) {
      const remedy = "Write each case as one JSON object, on one line.";
      return [{ line, fault: new SyntaxProblem(line, `The line is not JSON: ${getMessage(error)}.`, remedy) }];
    }
  },
  end: async () => [],
};

/** A quotation mark inside a cell is allowed, but one that is left open would silently swallow the next rows. */
function swallowsRows(cells: string[], raw: string): boolean {
  let from = 0;
  return cells.some((cell) => {
    if (cell.includes("\n")) from = raw.indexOf(`"${cell.replaceAll('"', '""')}"`, from);
    return from === -1;
  });
}

/** It is fed a line at a time, so that each row is known to start on the line after the last one's end. */
async function createCsvReader(delimiter: string, firstLine: number): Promise<Reader> {
  const { parse } = await import("csv-parse");
  const rows: Row[] = [];
  let line = firstLine;
  let size = 0;
  const unclosed = (): SyntaxProblem =>
    new SyntaxProblem(line, "A quotation mark is never closed.", 'Close it. Inside a quoted cell, write " as "".');
  const onRecord = ({ record: cells, raw }: { record: string[]; raw: string }): null => {
    if (swallowsRows(cells, raw)) rows.push({ line, fault: unclosed() });
    else if (cells.some((cell) => cell.trim())) rows.push({ line, cells });
    line += cells.join("").split("\n").length;
    size = 0;
    return null;
  };
  const options = { delimiter, record_delimiter: "\n", raw: true, relax_quotes: true, relax_column_count: true };
  const parser = parse({ ...options, on_record: onRecord as never }).on("error", () => {});
  const collectRows = async (feed: (done: (error?: unknown) => void) => void): Promise<Row[]> => {
    const error = await new Promise(feed);
    if (!error) return rows.splice(0);
    return [...rows, { line, fault: unclosed() }];
  };
  return {
    take(text) {
      // The library's own limit counts only what is inside cells.
      if (size > MAX_ROW) throw tooLong(line);
      size += Buffer.byteLength(text) + 1;
      return collectRows((done) => parser.write(`${text}\n`, done));
    },
    end: () => collectRows((done) => parser.end(done)),
  };
}

function detectDelimiter(header: string): string {
  return DELIMITERS.reduce((best, next) => (header.split(next).length > header.split(best).length ? next : best));
}

/** Streams JSON Lines, or a spreadsheet's text, whichever the file holds. Throws a fault that it cannot read past. */
export async function* readRows(path: string): AsyncIterable<Row> {
  let reader: Reader | undefined;
  let delimiter: string | undefined;
  for await (const [text, line] of readLines(path, MAX_ROW, tooLong)) {
    if (text.includes("\0") || text.includes("\ufffd")) {
      throw new SyntaxProblem(line, "The line is not UTF-8 text.", 'Save the file as "CSV UTF-8", or as JSON Lines.');
    }
    if (!reader) {
      const named = NAMED_DELIMITER.exec(text)?.[1];
      delimiter ??= named;
      if (named || !text.trim()) continue;
      if (text.trimStart().startsWith("[")) {
        throw new SyntaxProblem(line, "The file is one JSON list.", "Write one object a line: `jq -c '.[]'` does so.");
      }
      reader = text.trimStart().startsWith("{")
        ? jsonLines
        : await createCsvReader(delimiter ?? detectDelimiter(text), line);
    }
    yield* await reader.take(text, line);
  }
  yield* (await reader?.end()) ?? [];
}
