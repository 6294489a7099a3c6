import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import { MAX_NESTING } from "./input-limits.ts";
import { type Path, type Source, SyntaxProblem } from "./source.ts";

export function parseToml(file: string, text: string): Source {
  const lines = new Map<string, number>();
  const idOf = (path: Path): string => path.join("\0");

  function mark(path: Path, line: number): void {
    if (path.length > MAX_NESTING) throw new RangeError();
    for (let end = path.length; end > 0 && !lines.has(idOf(path.slice(0, end))); end--) {
      lines.set(idOf(path.slice(0, end)), line);
    }
  }

  function index(node: AST.TOMLTable | AST.TOMLKeyValue | AST.TOMLContentNode, parent: Path): void {
    let path = parent;
    if (node.type === "TOMLTable") path = node.resolvedKey;
    if (node.type === "TOMLKeyValue") path = [...parent, ...getStaticTOMLValue(node.key)];
    mark(path, node.loc.start.line);
    if (node.type === "TOMLKeyValue") index(node.value, path);
    else if (node.type === "TOMLArray") for (const [at, item] of node.elements.entries()) index(item, [...path, at]);
    else if (node.type !== "TOMLValue") for (const child of node.body) index(child, path);
  }

  const lineOf = (path: Path): number => (path.length === 0 ? 1 : (lines.get(idOf(path)) ?? lineOf(path.slice(0, -1))));

  try {
    const program = parseTOML(text, { tomlVersion: "1.1" });
    for (const node of program.body[0].body) index(node, []);
    return { file, value: getStaticTOMLValue(program), lineOf };
  } catch (error) {
    if (error instanceof ParseError) {
      const remedy = "Correct the TOML at or just before this line.";
      throw new SyntaxProblem(error.lineNumber, `This is not valid TOML: ${error.message}.`, remedy);
    }
    if (!(error instanceof RangeError)) throw error;
    throw new SyntaxProblem(1, `The file is nested more than ${MAX_NESTING} levels deep.`, "Flatten it.");
  }
}
