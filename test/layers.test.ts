import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path/posix";
import ts from "typescript";
import { expect, test } from "vitest";
import { KITS } from "../src/kits/index.ts";

/** From the top down. */
const LAYERS = [
  "cli",
  "library",
  "server",
  "service",
  "quality",
  "authoring",
  "engine",
  "telemetry",
  "teams",
  "members",
  "kits",
  "tools",
  "models",
  "policy",
  "net",
  "store",
  "jobs",
  "journal",
  "definitions",
  "base",
];

const listSource = (root) =>
  readdirSync(root, { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => `${root}/${file.replaceAll("\\", "/")}`);

/** Static, dynamic and of types alone. */
function listImports(file) {
  const imports = [];
  const visit = (node) => {
    const isDynamic = ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword;
    const path = (isDynamic ? node.arguments[0] : (node.moduleSpecifier ?? node.argument?.literal))?.text;
    const isType = Boolean(node.importClause?.isTypeOnly || node.isTypeOnly || ts.isImportTypeNode(node));
    if (/^\..*\.tsx?$/.test(path)) imports.push({ from: file, to: normalize(join(dirname(file), path)), isType });
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest));
  return imports;
}

const files = listSource("src").filter((file) => file !== "src/index.ts");
const imports = [...files, ...listSource("web/src")].flatMap(listImports);
const getLayer = (file) => LAYERS.indexOf(file.split("/")[1]);
const describe = ({ from, to }) => `${from} imports ${to}`;

test("every folder of the source is a layer", () => {
  expect(new Set(files.map((file) => file.split("/")[1]))).toEqual(new Set(LAYERS));
});

test("imports point only down the layers", () => {
  const upward = imports.filter(({ from, to }) => from.startsWith("src/") && getLayer(to) < getLayer(from));
  expect(upward.map(describe)).toEqual([]);
});

test("the files and folders in a folder never import each other in a cycle, not even for types", () => {
  // An import joins the two entries of the deepest folder that holds both of its ends.
  const graph = new Map();
  for (const { from, to } of imports) {
    const [one, other] = [from.split("/"), to.split("/")];
    const depth = one.findIndex((name, index) => name !== other[index]) + 1;
    const [start, end] = [one, other].map((names) => names.slice(0, depth).join("/"));
    graph.set(start, new Set(graph.get(start)).add(end));
  }
  const cycles = [];
  const done = new Set();
  const walk = (entry, path) => {
    if (path.includes(entry)) cycles.push([...path.slice(path.indexOf(entry)), entry].join(" > "));
    else if (!done.has(entry)) for (const next of graph.get(entry) ?? []) walk(next, [...path, entry]);
    done.add(entry);
  };
  for (const entry of graph.keys()) walk(entry, []);
  expect(cycles).toEqual([]);
});

test("adapters never see the worker or the store, and call nothing in the engine", () => {
  const hidden = /^src\/(store\/|engine\/(worker|project)\.ts|service\/scopes\/(full|grant|local)\.ts)/;
  const typesOnly = /^src\/(engine\/|journal\/.*store\.ts)/;
  const reaching = imports
    .filter(({ from }) => /^src\/(cli|server|library)\//.test(from))
    .filter(({ to, isType }) => hidden.test(to) || (typesOnly.test(to) && !isType));
  expect(reaching.map(describe)).toEqual([]);
});

test("nothing outside a kit imports its files, but for the list of kits", () => {
  const getKit = (file) => /^src\/kits\/(\w+)\//.exec(file)?.[1];
  const reaching = imports.filter(({ from, to }) => getKit(to) && !getKit(from) && from !== "src/kits/index.ts");
  expect(reaching.map(describe)).toEqual([]);
});

test("nothing outside the kits names a tool that a kit has traits for", () => {
  const names = KITS.flatMap(({ callTraits = {} }) => Object.keys(callTraits));
  const namesOne = (file) => names.some((name) => readFileSync(file, "utf8").includes(`"${name}"`));
  expect(names).toContain("git_push");
  expect(files.filter((file) => !file.startsWith("src/kits/") && namesOne(file))).toEqual([]);
});

// A second way out would be a way round the gates, the budget or the address rules.
test.each([
  [
    "starts a program",
    /"node:child_process"/,
    ["cli/sign-in/browser.ts", "policy/programs.ts", "service/quarantine/child.ts"],
  ],
  [
    "asks a model",
    /\.stream\(/,
    ["members/model-call/stream-reply.ts", "models/dropped-input.ts", "models/stale-reasoning.ts"],
  ],
  [
    "opens a connection to a tool, an agent or a model",
    /createAgent\(/,
    ["models/http.ts", "net/connections.ts", "net/pools.ts", "net/web-sockets.ts", "telemetry/collector.ts"],
  ],
  [
    "loads another HTTP client",
    /(?<![.\w]|async )fetch\(|^import (?!type).*"(undici|node:https|node:tls)"/m,
    ["models/clouds/proxy-agent.ts", "net/connections.ts", "net/proxy.ts"],
  ],
  ["takes an effect through the gates", /passGates\(/, ["policy/gates/pass.ts", "tools/effect.ts"]],
  ["asks about an unknown outcome", /kind: "outcome_unknown"/, ["engine/unknown-outcomes.ts", "tools/effect.ts"]],
  ["writes to a journal's store", /[sS]tore\.append\(/, ["journal/journal.ts"]],
])("only the known files hold code that %s", (_what, pattern, known) => {
  const found = files.filter((file) => pattern.test(readFileSync(file, "utf8")));
  expect(found.map((file) => file.slice("src/".length)).sort()).toEqual(known);
});
