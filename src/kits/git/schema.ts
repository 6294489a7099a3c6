import { z } from "zod";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import { envName, name, object, text } from "../../definitions/schemas/common.ts";
import { form } from "../../definitions/schemas/form.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import { isBranchName } from "./branches.ts";

const isPattern = (pattern: string): boolean => isBranchName(pattern.replaceAll("*", "x"));
const NOT_A_PATTERN =
  "is not a branch or a pattern.\nWrite a name such as main or dept/*, where * stands for any text.";
const patterns = z.array(z.string().refine(isPattern, NOT_A_PATTERN)).max(64);

const repository = object({
  url: text.describe("An https URL, or a path from the project's folder. There is no SSH."),
  protected_branches: patterns
    .optional()
    .describe(
      "Patterns, in any letter case. A push to one waits for a person. Default: main, master and its default branch.",
    ),
  key_env: envName
    .optional()
    .describe("The variable that holds its token, or user:password. A token goes with the user x-access-token."),
});

const needs = { key: "repository" };

export const workspaceKeys = {
  repository: name
    .optional()
    .describe("A repository in dept.yaml, of which the workspace is a checkout.")
    .meta(form("A checkout of", { options: "repositories" })),
  branches: patterns
    .optional()
    .describe("Patterns, such as dept/*: the only branches that it may push to.")
    .meta(form("Branches that it may push to", { needs })),
  merge_into: patterns
    .optional()
    .describe("The branches into which it may ask to merge. A person approves.")
    .meta(form("Branches that it may merge into", { needs })),
};

export const projectKeys = {
  repositories: z
    .record(name, repository)
    .optional()
    .describe("The Git repositories that a workspace may be a checkout of."),
};

export type Repository = z.infer<typeof repository>;
export type GitWorkspace = AgentDefinition["workspace"] & z.infer<z.ZodObject<typeof workspaceKeys>>;
export type GitAgent = AgentDefinition & { workspace?: GitWorkspace };
export type GitProject = ProjectDefinition & z.infer<z.ZodObject<typeof projectKeys>>;
