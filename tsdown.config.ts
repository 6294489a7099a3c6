import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { defineConfig, type Rolldown } from "tsdown";

type Graph = Rolldown.ChunkingContext;

const entry = { index: "src/index.ts", cli: "src/cli/main.ts" };
/** Each is dozens of small files, which nearly every run needs. undici stays a dependency, so that audits see it. */
const BUNDLED = ["zod", "undici", "yaml", "encoding-sniffer", "@exodus/bytes"];

/** Whether the module loads as soon as `file` does, and not at a later `import()`. */
function loadsWith(file: string, id: string, graph: Graph): boolean {
  const importers = new Set([id]);
  for (const one of importers) for (const above of graph.getModuleInfo(one)?.importers ?? []) importers.add(above);
  return importers.has(resolve(file));
}

/** Node pays for each file that it loads, so what every run needs is in two. `dept --version` loads only the first. */
const inBase = (id: string, graph: Graph) => loadsWith(entry.index, id, graph) && loadsWith(entry.cli, id, graph);
const inEngine = (id: string, graph: Graph) => loadsWith(entry.index, id, graph) && id !== resolve(entry.index);
const groups = [
  { name: (id: string, graph: Graph) => (inBase(id, graph) ? "base" : null), priority: 1 },
  { name: (id: string, graph: Graph) => (inEngine(id, graph) ? "engine" : null) },
];

/** Every start passes over these tables and hardly any uses them. V8 skips one string faster than a literal. */
const tablesAsText: Rolldown.Plugin = {
  name: "tables-as-text",
  load: {
    filter: { id: /multi-byte\.encodings\.json$/ },
    handler: (file) => ({
      moduleType: "js",
      code: `module.exports = JSON.parse(${JSON.stringify(readFileSync(file, "utf8"))})`,
    }),
  },
};

/** Dept speaks HTTP/1.1. This is what undici itself uses on a Node that has no HTTP/2, which is slow to load. */
const withoutHttp2: Rolldown.Plugin = {
  name: "without-http2",
  transform: {
    filter: { id: /undici.lib.dispatcher.client-h2\.js$/ },
    handler: (code) => code.replace("require('node:http2')", "{ constants: {} }"),
  },
};

export default defineConfig({
  entry,
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  dts: { entry: "src/index.ts" },
  deps: {
    alwaysBundle: (id, importer) => /^(zod$|undici\/)/.test(id) && !importer?.endsWith(".d.ts"),
    onlyBundle: BUNDLED,
  },
  // A bundled library's notice must go with it.
  copy: BUNDLED.map((name) => ({ from: `node_modules/${name}/LICENSE`, rename: `LICENSE-${basename(name)}` })),
  outputOptions: { comments: { jsdoc: false }, codeSplitting: { groups } },
  plugins: [tablesAsText, withoutHttp2],
  logLevel: "warn",
});
