import { existsSync, readdirSync, readFileSync } from "node:fs";
import Slugger from "github-slugger";
import { remark } from "remark";
import remarkGfm from "remark-gfm";

const parser = remark().use(remarkGfm);
const nodesIn = (node) => [node, ...(node.children ?? []).flatMap(nodesIn)];
const textOf = (node) => node.value ?? node.children?.map(textOf).join("") ?? "";

/** A file's block starts with its path as a comment. One in Markdown has the path after the fence's language. */
function fileOf({ lang, meta, value }) {
  if (lang === "markdown") return meta ?? undefined;
  return ["yaml", "toml"].includes(lang) ? /^# (\S+\.(?:yaml|toml))\n/.exec(value)?.[1] : undefined;
}

export function readPage(path) {
  const nodes = nodesIn(parser.parse(readFileSync(path, "utf8")));
  const all = (...types) =>
    nodes
      .filter(({ type }) => types.includes(type))
      .map((node) => ({ ...node, at: `${path}:${node.position.start.line}` }));
  const slugger = new Slugger();
  return {
    path,
    blocks: all("code").map((block) => ({ ...block, file: fileOf(block) })),
    spans: all("inlineCode"),
    links: all("link", "image", "definition"),
    anchors: all("heading").map((heading) => slugger.slug(textOf(heading))),
  };
}

export const PAGES = [
  "README.md",
  ...readdirSync("docs").map((name) => `docs/${name}`),
  ...["", ...readdirSync("examples").map((name) => `${name}/`)].map((folder) => `examples/${folder}README.md`),
]
  .filter((path) => path.endsWith(".md") && existsSync(path))
  .map(readPage);
