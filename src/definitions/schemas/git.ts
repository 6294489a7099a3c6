import { z } from "zod";
import { name, object, text } from "./common.ts";

export const repository = object({
  url: text.describe("Where it is cloned from and pushed to: a URL, or a path from the project's folder."),
  protected_branches: z.array(text).optional().describe("Patterns. Default: main, master and its default branch."),
});

/** These stand in an agent's `workspace`. */
export const gitKeys = {
  repository: name.optional().describe("A repository in dept.yaml, of which the workspace is a checkout."),
  branches: z.array(text).optional().describe("Patterns, such as dept/*: the only branches that it may push to."),
  merge_into: z.array(text).optional().describe("The branches into which it may ask to merge. A person approves."),
};

export type Repository = z.infer<typeof repository>;
