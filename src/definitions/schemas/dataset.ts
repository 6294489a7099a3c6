import { z } from "zod";
import { name, object, text } from "./common.ts";
import { expectation, memories, stubs } from "./trial.ts";

const { output, contains, not_contains, matches, schema, cel, status } = expectation.shape;

/** One line of JSON Lines, or one row of a spreadsheet once its cells are read. */
export const caseSchema = object({
  name: z.union([z.string(), z.number()], "is not a name.\nWrite some text.").optional(),
  input: z.unknown().refine((input) => input !== undefined),
  vars: z.record(text, z.string()).optional(),
  expected: output,
  contains,
  not_contains,
  matches,
  schema,
  cel,
  status,
  route: z.array(name).optional().describe("The members that get work, in any order. The entry need not be named."),
  judge: text.max(10_000).optional().describe("What a model is asked to hold the output to."),
  expect: expectation.optional().describe("Any expectation of a test."),
  tools: stubs.optional(),
  memories: memories.optional(),
  answer: text.optional().describe("The answer to any question that the team asks."),
  notes: z.unknown().optional().describe("Not read."),
});

export type WrittenCase = z.infer<typeof caseSchema>;
