import { z } from "zod";
import { isBranchName } from "../branches.ts";
import { envName, name, object, text } from "./common.ts";

const patterns = z
  .array(
    z
      .string()
      .refine(
        (pattern) => isBranchName(pattern.replaceAll("*", "x")),
        "is not a branch or a pattern.\nWrite a name such as main or dept/*, where * stands for any text.",
      ),
  )
  .max(64);

export const repository = object({
  url: text.describe("Where it is cloned from and pushed to: a URL, or a path from the project's folder."),
  protected_branches: patterns.optional().describe("Patterns. Default: main, master and its default branch."),
  key_env: envName.optional().describe("The variable that holds its token, or user:password. Sent only to its URL."),
});

/** These stand in an agent's `workspace`. */
export const gitKeys = {
  repository: name.optional().describe("A repository in dept.yaml, of which the workspace is a checkout."),
  branches: patterns.optional().describe("Patterns, such as dept/*: the only branches that it may push to."),
  merge_into: patterns.optional().describe("The branches into which it may ask to merge. A person approves."),
};

export type Repository = z.infer<typeof repository>;
