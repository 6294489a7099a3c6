import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const LAYERS = [
  "cli",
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
  "journal",
  "definitions",
  "base",
];

const files = readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".ts") && file !== "index.ts");
const layerOf = (file) => file.split(sep)[0];

test("every folder of the source is a layer", () => {
  expect(new Set(files.map(layerOf))).toEqual(new Set(LAYERS));
});

test("imports point only down the layers", () => {
  const upward = files.flatMap((file) =>
    ts
      .preProcessFile(readFileSync(join("src", file), "utf8"))
      .importedFiles.filter(({ fileName }) => fileName.startsWith(".") && fileName.endsWith(".ts"))
      .map(({ fileName }) => join(dirname(file), fileName))
      .filter((target) => LAYERS.indexOf(layerOf(target)) < LAYERS.indexOf(layerOf(file)))
      .map((target) => `${file} imports ${target}`),
  );
  expect(upward).toEqual([]);
});

// A second way out would be a way round the gates, the budget or the address rules.
test.each([
  ["starts a program", /"node:child_process"/, ["policy/programs.ts"]],
  [
    "asks a model",
    /\.stream\(/,
    ["members/model-call/stream-reply.ts", "models/dropped-input.ts", "models/stale-reasoning.ts"],
  ],
  [
    "opens a connection to a tool, an agent or a model",
    /createAgent\(/,
    ["models/http.ts", "net/connections.ts", "net/egress.ts"],
  ],
  [
    "loads another HTTP client",
    /(?<![.\w]|async )fetch\(|^import (?!type).*"(undici|node:https|node:tls)"/m,
    ["net/connections.ts", "telemetry/collector.ts"],
  ],
  ["takes an effect through the gates", /passGates\(/, ["policy/gates/pass.ts", "tools/effect.ts"]],
  ["asks about an unknown outcome", /kind: "outcome_unknown"/, ["engine/unknown-outcomes.ts", "tools/effect.ts"]],
  ["writes to a journal's store", /[sS]tore\.append\(/, ["journal/journal.ts"]],
])("only the known files hold code that %s", (_what, pattern, known) => {
  const found = files.filter((file) => pattern.test(readFileSync(join("src", file), "utf8")));
  expect(found.map((file) => file.replaceAll(sep, "/")).sort()).toEqual(known);
});
