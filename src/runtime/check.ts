import type { Kind } from "../definitions/discover.ts";
import { DeptError, type Problem } from "../definitions/errors.ts";
import { problemsOf } from "../definitions/pin.ts";
import { Limits } from "../policy/limits.ts";
import { describeMissingKeys, preflight } from "./preflight.ts";
import type { Project } from "./project.ts";

export interface TeamReport {
  name: string;
  kind: Kind;
  file: string;
  members: string[];
  /** Every limit in force, by setting. */
  limits: Record<string, number>;
  vars: string[];
  missing_keys: string[];
}

export interface CheckReport {
  ok: boolean;
  problems: Problem[];
  /** Those whose files have no errors. */
  teams: TeamReport[];
}

function asProblem(severity: Problem["severity"], file: string, text: string): Problem {
  const [message = "", ...remedy] = text.split("\n");
  return { severity, file, line: 1, message, remedy: remedy.join(" ").trim() };
}

/** Checks the files, or those of one team, without a store or a network. Keys are set per machine, so they only warn. */
export async function checkProject(project: Project, name?: string): Promise<CheckReport> {
  const { catalog } = project;
  const problems = [...(name === undefined ? catalog.problems : problemsOf(catalog, name))];
  if (catalog.files.size === 0 && problems.length === 0) {
    const remedy = "Create a project with `dept init`, or point to one with -C <dir>.";
    throw new DeptError("not_found", `This folder lists no agent or department.\n${remedy}`);
  }
  const teams: TeamReport[] = [];
  const keys = new Set<string>();
  const found = new Map<string, Problem["severity"]>();
  for (const { slug, kind, file } of catalog.files.values()) {
    if ((name ?? slug) !== slug || problemsOf(catalog, slug).some(({ severity }) => severity === "error")) continue;
    const { team, vars } = await project.listed(slug);
    const { errors, warnings, missingKeys } = await preflight(project, team, { limits: {} });
    // --model can make up for a model that is missing or unpriced, so neither makes the files wrong.
    for (const text of [...errors, ...warnings]) found.set(text, "warning");
    for (const key of missingKeys) keys.add(key);
    const limits = new Limits(team, {}, project.maxDailyUsd).all();
    teams.push({ name: slug, kind, file, members: [...team.members.keys()], limits, vars, missing_keys: missingKeys });
  }
  for (const [text, severity] of found) problems.push(asProblem(severity, catalog.project.file, text));
  for (const text of describeMissingKeys([...keys])) problems.push(asProblem("warning", ".env", text));
  return { ok: !problems.some(({ severity }) => severity === "error"), problems, teams };
}
