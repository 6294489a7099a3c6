import { z } from "zod";
import { count, credentialSlots, guardrails, limits, name, object, onFailure, seconds, text, usd } from "./common.ts";
import { orchestration } from "./orchestration.ts";
import { MAX_MEMBERS } from "./team-sizes.ts";

const tightening = {
  deny_tools: z.array(text).optional().describe("Tools that may not be called."),
  require_approval: z.array(text).optional().describe("Tools whose every call waits for a person."),
};

const member = object({
  alias: name.describe("Unique in the department. Models route by it, so name the job."),
  agent: name.describe("The slug of a listed agent."),
  role: text.optional().describe("Its job, in its callers' routing table. Default: the agent's description."),
  use_when: text.optional().describe("When to send work to this member."),
  not_for: text.optional().describe("When not to send work to it."),
  on_failure: onFailure.describe(
    "Whether its caller goes on when it fails. Default: fail in a pipeline or workflow, else continue.",
  ),
  timeout_secs: seconds.optional().describe("Working time for each of its tasks."),
  max_turns: count.optional().describe("Model replies in each of its tasks. Default: the run's max_turns."),
  max_budget_usd: usd.optional().describe("For this member's tasks in a run, together."),
  ...tightening,
});

export const departmentSchema = object({
  $schema: z.string().optional(),
  name: text.optional().describe("For people. Commands take the slug, which is the file's name."),
  description: z.string().optional().describe("What it does. Its A2A card and its MCP tool show this."),
  // The counts are enforced by checkDepartment, so that they are reported beside its other errors.
  members: z.array(member).meta({ minItems: 1, maxItems: MAX_MEMBERS }).describe("Its agents, each under an alias."),
  topology: object({
    pattern: z.enum(["pipeline", "hub-orchestrator", "peer-to-peer"]).describe("Who may call whom."),
    hub: name.optional().describe("For hub-orchestrator: the member that delegates."),
    entry: name.optional().describe("For peer-to-peer: the member that starts. Default: the first."),
    edges: z
      .array(z.tuple([name, name]))
      .optional()
      .describe("For peer-to-peer: [caller, callee] pairs. Default: anyone may call anyone."),
  })
    .optional()
    .describe("The wiring. Needed, except in a workflow or under a dynamic planner."),
  orchestration: orchestration.optional().describe("Lets a workflow or a planner drive the members."),
  limits: limits.optional().describe("Override the project's."),
  guardrails: guardrails.optional().describe("Run on every hop, beside each member's own."),
  credential_slots: credentialSlots.describe("For the department's own rails only."),
  ...tightening,
});

export type DepartmentDefinition = z.infer<typeof departmentSchema>;
export type MemberDefinition = z.infer<typeof member>;
