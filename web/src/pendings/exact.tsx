import type { ReactNode } from "react";

/** What draws nothing, passes for a plain space, or reorders its neighbours. Tabs and line feeds show as they are. */
const UNSEEN = /((?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

const formatCodePoint = (character: string): string =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

export const hasUnseen = (text: string): boolean => UNSEEN.test(text);

/** Text with each character that cannot be seen replaced by its code. */
export function Exact({ children }: { children: string }): ReactNode {
  const pieces = children
    .split(UNSEEN)
    .map((piece, at) => (at % 2 ? <mark key={at}>{formatCodePoint(piece)}</mark> : piece));
  return <span className="exact">{pieces}</span>;
}
