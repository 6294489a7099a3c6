/** Mistakes that come with text pasted from a web page or a chat. Parsers report it in their own terms, or not at all. */
const PASTE_MISTAKES: [RegExp, remedy: string][] = [
  [/^\s*```/, "Remove the ``` lines around the file."],
  [/[\u00a0\u202f\u3000\u200b]/, "This line holds a no-break or other unusual space. Retype its spaces."],
  [/(^|[:=[{,])\s*[“‘]/, "Use straight quotes in place of the curly ones."],
  [/^[\s-]*[\w.-]+: +(\*[\s/]|@)/, "Put the value in quotes."],
  [/^\s*\/[/*]/, "Remove the comment, or start it with #."],
];

/** Dept's keys, each with what other tools call it. */
const OTHER_NAMES: Record<string, string[]> = {
  system_prompt: ["instructions", "instruction", "prompt", "system"],
  input_schema: ["parameters", "inputSchema", "schema"],
  output_schema: ["response_format", "output_type"],
  max_output_tokens: ["max_tokens"],
  depends_on: ["needs", "after", "requires"],
  when: ["if", "condition"],
  member: ["agent"],
  members: ["agents"],
  arguments: ["args"],
  body_template: ["body"],
  card_url: ["url"],
};

/** The remedy for a key that is not known, when it is another tool's name for one that is. */
export function suggestOwnKey(key: string, known: readonly string[]): string | undefined {
  const ours = known.find((name) => OTHER_NAMES[name]?.includes(key));
  return ours && `Did you mean "${ours}"?`;
}

/** The remedy for a faulty line, when it shows one of those mistakes. */
export function findPasteMistake(line: string): string | undefined {
  return PASTE_MISTAKES.find(([sign]) => sign.test(line))?.[1];
}
