import { styleText } from "node:util";

export interface Display {
  json?: boolean;
  quiet?: boolean;
}

/** Progress is drawn in place, and not written as plain lines. */
export function isLive({ json, quiet }: Display): boolean {
  return !json && !quiet && process.stderr.isTTY === true && process.env.TERM !== "dumb";
}

/** A person is there to see a prompt and to answer it. A request read with `-` has used stdin up. */
export function canAsk(display: Display): boolean {
  return isLive(display) && process.stdin.isTTY === true && process.stdin.readable;
}

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

/** For stderr. Node leaves the text bare under NO_COLOR, and in a pipe, but only when it is given a single style. */
export function paint(style: Style | undefined, text: string): string {
  return style && text ? styleText(style, text, { stream: process.stderr }) : text;
}
