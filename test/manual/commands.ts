import { newProgram } from "../../src/cli/program.ts";

const WORD = /#.*|&&|[|;)]|\w+=\$\(|>(?=\s)|(?:"[^"]*"|'[^']*'|[^\s"'|;)])+/g;
const BETWEEN_COMMANDS = /^(?:&&|[|;)>]|\w+=\$\()$/;

/** The simple commands in some shell text, each as its words and its line's comment. It knows only the manual's shell. */
export function commandsIn(text) {
  return text
    .replaceAll("\\\n", " ")
    .split("\n")
    .flatMap((line) => {
      const words = line.match(WORD) ?? [];
      const comment = words.at(-1)?.startsWith("#") ? words.pop() : "";
      const commands = [[]];
      for (const word of words) {
        const isVariable = commands.at(-1).length === 0 && /^\w+=/.test(word);
        if (BETWEEN_COMMANDS.test(word)) commands.push([]);
        else if (!isVariable) commands.at(-1).push(word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
      }
      return commands.filter((command) => command.length > 0).map((command) => ({ words: command, comment }));
    });
}

export const commandsUnder = (command) => command.commands.flatMap((inner) => [inner, ...commandsUnder(inner)]);

/** What a line in running text may leave out. */
const INCOMPLETE = ["help", "missingArgument", "optionMissingArgument", "missingMandatoryOptionValue"];

/** Why the real program would refuse these arguments, if it would. No command is carried out. */
export function refusalOf(args, { isWhole = true } = {}) {
  const program = newProgram();
  for (const command of [program, ...commandsUnder(program)]) {
    command.configureOutput({ writeOut() {}, writeErr() {} });
    if (command.commands.length === 0) command.action(() => {});
  }
  try {
    program.parse(args, { from: "user" });
    return undefined;
  } catch ({ code, exitCode, message }) {
    const isPlaceholder = code === "commander.invalidArgument" && /<\w+>' is invalid/.test(message);
    const isExcused = !isWhole && (isPlaceholder || INCOMPLETE.includes(code?.replace("commander.", "")));
    return exitCode === 0 || isExcused ? undefined : message;
  }
}
