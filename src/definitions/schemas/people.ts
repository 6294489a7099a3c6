import { z } from "zod";
import { flag, name, object } from "./common.ts";
import { form } from "./form.ts";

const person = object({
  groups: z.array(name).max(64).optional().describe("The groups that `by` may name in place of this person."),
  slack: z
    .string()
    .regex(/^[UW][A-Z\d]{2,30}$/, "is not a Slack member ID.\nCopy it from their profile, as in U024BE7LH.")
    .optional()
    .describe("Their Slack member ID. A click in Slack counts as theirs only by this."),
  email: z
    .email({ pattern: z.regexes.unicodeEmail, error: "is not an email address.\nFor example: maria@example.com" })
    .meta({ pattern: undefined })
    .optional()
    .describe("Where mail reaches them."),
});

export const people = z
  .record(name, person)
  .optional()
  .describe("The people that `by` may name, each under the name of their token.");

/** The keys of an approval, and of a step that asks a person. */
export const deciderKeys = {
  by: z
    .array(name, "must be a list of people or groups.\nFor example: by: [finance]")
    .min(1, "names nobody.\nName people or groups from dept.yaml, or remove it.")
    .max(64)
    .optional()
    .describe("The only people or groups who may decide. Default: any approver or admin.")
    .meta(form("Who may decide", { item: "a person or group", options: "people" })),
  self: flag
    .describe("With `by`: whoever started the run may decide too, if they are named. Default false.")
    .meta(form("They may decide their own runs", { needs: { key: "by" } })),
};

export type PersonDefinition = z.infer<typeof person>;
export type People = Record<string, PersonDefinition>;
export type DeciderKeys = z.infer<z.ZodObject<typeof deciderKeys>>;
