import { getMessage } from "../../base/errors.ts";
import { parseExactly } from "../../base/exact-numbers.ts";
import { suggest } from "../../base/suggest.ts";
import type { Report } from "../../definitions/parse/source.ts";

const MAX_COLUMNS = 1000;
const VAR_COLUMN = /^vars\.(.+)$/i;

const asText = (cell: string): unknown => cell;
const asLines = (cell: string): unknown => cell.split("\n").flatMap((line) => line.trim() || []);
const asMembers = (cell: string): unknown => (/^\(?nobody\)?$/i.test(cell) ? [] : (cell.match(/[^\s,;>]+/g) ?? []));

/** How each column's cell becomes the key of the same name in a case. */
const COLUMNS: Record<string, (cell: string) => unknown> = {
  name: asText,
  input: asText,
  expected: asText,
  contains: asLines,
  not_contains: asLines,
  matches: asText,
  schema: JSON.parse,
  cel: asText,
  status: (cell) => cell.toLowerCase(),
  route: asMembers,
  judge: asText,
  answer: asText,
  notes: asText,
};

/** The columns' names, whatever their letter case and spacing. A var's name is kept as it is written. */
export function parseHeader(cells: string[], report: Report): string[] {
  // A spreadsheet may write thousands of empty columns after the last.
  if (cells.findLastIndex((cell) => cell.trim()) >= MAX_COLUMNS) {
    const remedy = "Name the columns in the first row, and give each case a row.";
    report.error([], `There are more than ${MAX_COLUMNS} columns.`, remedy);
    return [];
  }
  const names = cells.map((cell) => {
    const variable = VAR_COLUMN.exec(cell.trim())?.[1];
    return variable ? `vars.${variable}` : cell.trim().toLowerCase().replaceAll(/[\s-]/g, "_");
  });
  const known = [...Object.keys(COLUMNS), "vars.<name>"];
  names.forEach((name, index) => {
    if (!name || name.startsWith("#")) return;
    if (names.indexOf(name) < index) report.error([], `The column "${name}" is repeated.`, "Keep one of them.");
    else if (!Object.hasOwn(COLUMNS, name) && !VAR_COLUMN.test(name)) {
      const remedy = `${suggest(name, known)} A column whose name starts with # is not read.`;
      report.error([], `Unknown column "${cells[index]?.trim().slice(0, 100)}".`, remedy);
    }
  });
  if (!names.includes("input")) {
    report.error([], 'There is no column "input".', "Name the columns in the first row, such as: input,expected");
  }
  return names;
}

/** Empty cells are left out. `takesJson` is for a workflow whose input is more than text. */
export function rowToCase(header: string[], cells: string[], takesJson: boolean, report: Report): object {
  const keys: [string, unknown][] = [];
  const vars: [string, string][] = [];
  for (const [index, written] of cells.entries()) {
    const name = header[index];
    const cell = written.trim();
    if (!cell || name?.startsWith("#")) continue;
    if (!name) {
      const remedy = "Name that column, or put quotation marks around a cell that holds the delimiter.";
      report.error([], `Cell ${index + 1} is in no named column.`, remedy);
      break;
    }
    const variable = VAR_COLUMN.exec(name)?.[1];
    const read = name === "input" && takesJson && cell.startsWith("{") ? parseExactly : COLUMNS[name];
    try {
      if (variable) vars.push([variable, cell]);
      else keys.push([name, read?.(cell)]);
    } catch (error) {
      report.error([], `"${name}" is not JSON: ${getMessage(error)}.`, "Correct it.");
    }
  }
  return { ...Object.fromEntries(keys), vars: Object.fromEntries(vars) };
}
