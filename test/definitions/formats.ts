import { stringify } from "yaml";
import { checkProject } from "../../src/authoring/check.ts";
import { Project } from "../../src/engine/project.ts";
import { makeFolder } from "../rig/project.ts";

const isTable = (value) => value?.constructor === Object;
const keyOf = (key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key));

function inline(value) {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isTable(value)) return JSON.stringify(value);
  return `{ ${Object.entries(value).map(([key, inner]) => `${keyOf(key)} = ${inline(inner)}`)} }`;
}

function toml(table, path = []) {
  const isNested = ([, value]) => isTable(value) || (Array.isArray(value) && value.length > 0 && value.every(isTable));
  const entries = Object.entries(table);
  const plain = entries.filter((entry) => !isNested(entry)).map(([key, v]) => `${keyOf(key)} = ${inline(v)}\n`);
  const nested = entries.filter(isNested).flatMap(([key, value]) => {
    const name = [...path, keyOf(key)].join(".");
    return [value].flat().map((inner) => `\n${isTable(value) ? `[${name}]` : `[[${name}]]`}\n${toml(inner, [name])}`);
  });
  return [...plain, ...nested].join("");
}

/** Each writes a value as people do, a key to a line. */
export const WRITERS = {
  yaml: (value) => stringify(value, { aliasDuplicateObjects: false, lineWidth: 0 }),
  json: (value) => JSON.stringify(value, null, 2),
  toml: (value) => toml(JSON.parse(JSON.stringify(value))),
  md: ({ system_prompt = "", ...settings }) => `---\n${WRITERS.yaml(settings)}---\n\n${system_prompt}\n`,
};

/** `values` go by path, without the extension. Only agents can be Markdown, so under "md" the rest are YAML. */
export function filesIn(format, values) {
  return Object.fromEntries(
    Object.entries(values).map(([stem, value]) => {
      const extension = format === "md" && !stem.startsWith("agents/") ? "yaml" : format;
      return [`${stem}.${extension}`, WRITERS[extension](value)];
    }),
  );
}

/** What `dept check` reports for these files. Each problem has the `text` of its line. */
export async function check(files, { name, env = {} } = {}) {
  const project = await Project.load({ dir: makeFolder(files), env });
  const report = await checkProject(project, name);
  const textOf = ({ file, line }) => String(files[file]).split(/\r?\n/)[line - 1];
  const problems = report.problems.map((problem) => ({ ...problem, text: textOf(problem) }));
  return { ...report, problems, catalog: project.catalog };
}

export const valuesOf = ({ project, agents, departments }) => ({
  project: project.value,
  ...Object.fromEntries([...agents, ...departments].map(([slug, { value }]) => [slug, value])),
});
