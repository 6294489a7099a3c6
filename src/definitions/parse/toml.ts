import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import { MAX_NESTING } from "../../base/input-limits.ts";
import { type Path, refuseIfRounded, type Source, SyntaxProblem, tooDeep } from "./source.ts";

type Table = Record<PropertyKey, unknown>;

const toId = (path: Path): string => path.join("\0");

/** The value is built here because the library's own builder follows a key such as `constructor` into a prototype. */
function buildSource(file: string, text: string, program: AST.TOMLProgram): Source {
  const root: Table = {};
  const lines = new Map<string, number>();

  /** Also makes the tables and lists on the way, each placed where it is first named. */
  function place(path: Path, value: unknown, line: number): void {
    if (path.length > MAX_NESTING) throw tooDeep(line);
    let parent = root;
    for (const [at, key] of path.entries()) {
      if (!Object.hasOwn(parent, key)) {
        const next = path[at + 1];
        const made = next === undefined ? value : typeof next === "number" ? [] : {};
        Object.defineProperty(parent, key, { value: made, enumerable: true, writable: true, configurable: true });
        lines.set(toId(path.slice(0, at + 1)), line);
      }
      parent = parent[key] as Table;
    }
  }

  function add(node: AST.TOMLTable | AST.TOMLKeyValue | AST.TOMLContentNode, parent: Path): void {
    const path = node.type === "TOMLTable" ? node.resolvedKey : parent;
    const { line } = node.loc.start;
    if (node.type === "TOMLKeyValue") add(node.value, [...path, ...getStaticTOMLValue(node.key)]);
    else if (node.type === "TOMLValue") {
      if (typeof node.value === "number") refuseIfRounded(text.slice(...node.range), path.at(-1), line);
      place(path, node.value, line);
    } else if (node.type === "TOMLArray") {
      place(path, [], line);
      for (const [at, item] of node.elements.entries()) add(item, [...path, at]);
    } else {
      place(path, {}, line);
      for (const child of node.body) add(child, path);
    }
  }

  for (const node of program.body[0].body) add(node, []);
  const lineOf = (path: Path): number => (path.length === 0 ? 1 : (lines.get(toId(path)) ?? lineOf(path.slice(0, -1))));
  return { file, value: root, lineOf };
}

export function parseToml(file: string, text: string): Source {
  try {
    return buildSource(file, text, parseTOML(text, { tomlVersion: "1.1" }));
  } catch (error) {
    if (error instanceof ParseError) {
      const remedy = "Correct the TOML at or just before this line.";
      throw new SyntaxProblem(error.lineNumber, `This is not valid TOML: ${error.message}.`, remedy);
    }
    throw error instanceof RangeError ? tooDeep(1) : error;
  }
}
