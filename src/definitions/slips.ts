/** What comes with text pasted from a web page or a chat. Parsers report it in their own terms, or not at all. */
const SLIPS: [RegExp, remedy: string][] = [
  [/^\s*```/, "Remove the ``` lines around the file."],
  [/[\u00a0\u202f\u3000\u200b]/, "This line holds a no-break or other unusual space. Retype its spaces."],
  [/(^|[:=[{,])\s*[“‘]/, "Use straight quotes in place of the curly ones."],
  [/^\s*\/[/*]/, "Remove the comment, or start it with #."],
];

/** The remedy for a faulty line, when it shows one of these slips. */
export function slipIn(line: string): string | undefined {
  return SLIPS.find(([sign]) => sign.test(line))?.[1];
}
