import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { makeFolder, writeFiles } from "../rig/project.ts";

const fields = (properties) => ({ type: "object", properties });
const TEXT = { type: "string" };

/** What the pages say of agents that they name and do not show. */
const CAST = {
  triage: { output_schema: fields({ kind: TEXT, order_id: TEXT }) },
  reviewer: { output_schema: fields({ ok: { type: "boolean" }, notes: TEXT }) },
  researcher: {},
};

/** Folders that the pages' files name. */
const FOLDERS = { "handbook/welcome.md": "Welcome", "agents/analyst/docs/kiln.md": "# The kiln" };

/** The support template, which is what `dept init` gives and what the pages' examples speak of. */
export function supportProject(files) {
  const dir = makeFolder();
  cpSync("templates/support", dir, { recursive: true });
  writeFiles(dir, files);
  return dir;
}

/** The files, and the keys of dept.yaml, that a page gives twice. */
export function repeatsIn({ blocks }) {
  const names = blocks.flatMap(({ file, value }) => (file === "dept.yaml" ? Object.keys(parse(value)) : (file ?? [])));
  return names.filter((name, index) => names.indexOf(name) < index);
}

/** A page's files over the template. Its fragments of dept.yaml are merged, and each agent that is missing is made up. */
export function projectOf({ blocks }) {
  const shown = blocks.filter(({ file }) => file);
  const settings = shown.filter(({ file }) => file === "dept.yaml").map(({ value }) => parse(value));
  const files = Object.fromEntries(shown.map(({ file, value }) => [file, `${value}\n`]));
  const dir = supportProject({ ...files, "dept.yaml": Object.assign({ model: "ollama/any" }, ...settings) });
  const departments = Object.keys(files).filter((file) => file.startsWith("departments/"));
  const members = departments.flatMap((file) => parse(readFileSync(join(dir, file), "utf8")).members);
  for (const slug of [...Object.keys(CAST), ...members.map(({ agent }) => agent)]) {
    if (["", ".yaml", ".toml", ".md"].some((ending) => existsSync(join(dir, "agents", slug + ending)))) continue;
    writeFiles(dir, { [`agents/${slug}.yaml`]: { description: slug, system_prompt: "Work.", ...CAST[slug] } });
  }
  const isNamed = ([file]) => !file.startsWith("agents/analyst/") || existsSync(join(dir, "agents/analyst"));
  writeFiles(dir, Object.fromEntries(Object.entries(FOLDERS).filter(isNamed)));
  return dir;
}
