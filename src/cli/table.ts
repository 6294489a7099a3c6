import { oneLine, print } from "./output.ts";

export async function table(header: string[], rows: (string | number)[][]): Promise<string> {
  const { default: widthOf } = await import("string-width");
  const lines = [header, ...rows.map((row) => row.map((cell) => oneLine(String(cell))))];
  const widths = header.map((_, column) =>
    lines.reduce((most, line) => Math.max(most, widthOf(line[column] ?? "")), 0),
  );
  const padded = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell));
  return lines.map((line) => line.map(padded).join("  ").trimEnd()).join("\n");
}

export async function printTable(header: string[], rows: (string | number)[][], whenEmpty: string): Promise<void> {
  print(rows.length > 0 ? await table(header, rows) : whenEmpty);
}
