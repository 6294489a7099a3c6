import { z } from "zod";
import { count, flag, jsonSchema, name, object, onFailure, seconds, text, wholeNumber } from "./common.ts";
import { deciderKeys } from "./people.ts";

export const MAX_STEPS = 2000;
export const FEWER_STEPS = "Use for_each for work that repeats, or split the workflow.";
const MAX_REPLAN_DEPTH = 16;

/** YAML reads `when: true` and `copies: 3` as values, and those are valid CEL as they stand. */
export const expression = z.union(
  [text.max(2000), z.number(), z.boolean()],
  "is not an expression.\nWrite CEL, as text.",
);
export const mapping = z.union(
  [text.max(2000), z.record(text, expression)],
  "is not a mapping.\nWrite one CEL expression, or a map from names to expressions.",
);

const repeat = object({
  until: expression.describe("A CEL condition, looked at after each round."),
  max_iterations: count.max(1000).optional().describe("The most rounds. Default 3."),
  on_limit: z.enum(["stop", "continue"]).optional().describe("With continue, the last round stands. Default stop."),
});

const ownKeys = object({
  id: name.describe("Unique in the workflow."),
  member: name.optional().describe("The alias of the member that does this step."),
  tool: text.optional().describe("One of the member's tools, to call with no model. Its result is the step's output."),
  ask: text.optional().describe("A question for a person, whose answer is the step's output."),
  approve: text.optional().describe("What a person is asked to approve. A denial fails the step."),
  depends_on: z.array(name).max(MAX_STEPS).optional().describe("Steps in the same list that must settle first."),
  when: expression.optional().describe("A CEL guard. The step is skipped when it is false."),
  prompt: text.optional().describe("Fixed text for the member. Nothing in it is filled in."),
  input: mapping
    .optional()
    .describe(
      "What the step is given: a CEL expression, or a map of them. Default: the request and the answers of the step's dependencies. For a tool: its arguments.",
    ),
  output: mapping.optional().describe("For a group: a CEL expression, or a map of them. Default: its last step's."),
  files: flag.describe("It gets the request's and its dependencies' files. Default: only with no input."),
  for_each: expression.optional().describe("A CEL list. The step is done for each `item`, and gives a list."),
  max_concurrent: count
    .optional()
    .describe("Items at work at once. Default: the run's max_concurrent, or all if it asks a person."),
  repeat: repeat.optional().describe("Does the step again, in rounds, until a condition holds."),
  retries: wholeNumber.max(10).optional().describe("How often a task that fails or times out is taken up again."),
  expires_secs: seconds.optional().describe("For ask and approve: the step fails when nobody decides in this time."),
  by: deciderKeys.by.describe("For ask and approve: the only people or groups who may decide."),
  self: deciderKeys.self,
  on_failure: onFailure.describe("Whether the run goes on when the step fails. Default: the member's, else fail."),
});

export type Step = z.infer<typeof ownKeys> & { steps?: Step[] };
export type Mapping = z.infer<typeof mapping> | z.infer<typeof expression>;

const step: z.ZodType<Step, Step> = object({
  ...ownKeys.shape,
  steps: z
    .lazy(() => steps)
    .optional()
    .describe("Makes this step a group, to repeat or to do for each item."),
});
const steps: z.ZodType<Step[], Step[]> = z
  .array(step)
  .min(1)
  .max(MAX_STEPS, `may hold at most ${MAX_STEPS} steps.\n${FEWER_STEPS}`);

export const orchestration = object({
  mode: z
    .enum(["topology", "workflow", "orchestrator"])
    .optional()
    .describe("Who drives the members. Default topology."),
  steps: steps.optional().describe("For a workflow: what is done, and what waits for what."),
  input_schema: jsonSchema
    .optional()
    .describe("For a workflow: a JSON Schema that the run's input must meet. Default {text}."),
  output: mapping
    .optional()
    .describe("For a workflow: a CEL expression, or a map of them. Default: the last listed step's."),
  planner: name.optional().describe("For an orchestrator: the alias of the member that plans."),
  style: z
    .enum(["static", "dynamic"])
    .optional()
    .describe("A static planner writes the briefs, and a dynamic one the steps too. Default static."),
  max_replan_depth: wholeNumber
    .max(MAX_REPLAN_DEPTH)
    .optional()
    .describe("How often a dynamic planner may plan again. Default 2."),
});

export type Orchestration = z.infer<typeof orchestration>;
