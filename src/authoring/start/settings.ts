import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DeptError } from "../../base/errors.ts";
import { makeStateFolder } from "../../base/state-folder.ts";
import { refuseBadSettings } from "../../definitions/catalog.ts";
import { defaultModel } from "../../definitions/providers/providers.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import type { Project } from "../../engine/project.ts";
import { readVersioned } from "../definition-file.ts";
import { editSettings } from "../edit-settings.ts";
import { scaffold } from "./scaffold.ts";

// dept.yaml is the operator's. The first steps may give it a model only while the operator has given the project none,
// and may change that until the operator first edits the file.

/** Holds the version of dept.yaml that the first steps left. It is not in git, so a deployed copy has none. */
const getMarkFile = ({ host }: Project): string => join(host.dir, ".dept", "first-steps");

/** A cap or a list of people shows a project in earnest, in which a price or a provider is not for an admin to add. */
function isSetUpByOperator({ catalog, storedVariables }: Project): boolean {
  const { project, env, agents } = catalog;
  const { model, max_daily_usd, people } = project.value;
  if ((model ?? max_daily_usd ?? people) !== undefined) return true;
  const given = Object.fromEntries(Object.entries(env).filter(([name]) => !storedVariables.has(name)));
  const hasDefault = defaultModel(project.value, given) !== undefined;
  return [...agents.values()].some(({ value }) => hasDefault || value.model);
}

export async function mayChooseModel(project: Project): Promise<boolean> {
  const { catalog, host, settingsErrors } = project;
  if (catalog.dir === undefined || settingsErrors.length > 0) return false;
  if (!isSetUpByOperator(project)) return true;
  const mark = getMarkFile(project);
  return (
    existsSync(mark) && readFileSync(mark, "utf8") === (await readVersioned(host.dir, catalog.project.file)).version
  );
}

export async function requireOpenSettings(project: Project): Promise<void> {
  refuseBadSettings(project.catalog);
  if (await mayChooseModel(project)) return;
  const remedy = "Change it in dept.yaml, or give an agent a model of its own.";
  throw new DeptError("conflict", "This project was set up in its folder, so its model is chosen there.", remedy);
}

/** The file keeps its comments. A folder with none gets the one that `dept init` writes. */
export async function changeSettings(project: Project, change: (written: ProjectDefinition) => ProjectDefinition) {
  const { dir } = project.host;
  const { file } = project.catalog.project;
  if (!existsSync(join(dir, file))) scaffold(dir);
  const version = await editSettings(dir, file, change);
  makeStateFolder(join(dir, ".dept"));
  writeFileSync(getMarkFile(project), version ?? "");
}
