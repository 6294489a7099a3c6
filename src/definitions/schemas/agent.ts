import { z } from "zod";
import {
  count,
  credentialSlots,
  flag,
  guardrails,
  jsonSchema,
  modelName,
  name,
  object,
  seconds,
  slotRef,
  text,
  usd,
  wholeNumber,
} from "./common.ts";
import { form } from "./form.ts";
import { joinKeys, type KitKeys } from "./kit-keys.ts";
import { requestFields } from "./request-fields.ts";
import { gates, tool, USE_A_DEPARTMENT } from "./tool.ts";
import { createWorkspaceSchema } from "./workspace.ts";

const subAgents = object({
  enabled: flag
    .describe("Gives it `spawn_agent` and `collect_agents`. Default false.")
    .meta(form("It may start subagents")),
  allowed_agents: z
    .array(name)
    .max(256)
    .optional()
    .describe("Whom it may spawn, by slug. Empty means any listed agent but itself.")
    .meta(form("Which", { options: "agents" })),
  max_concurrent: count
    .optional()
    .describe("Children at work at once. The rest start in the order spawned.")
    .meta(form("At work at once")),
  max_iterations: count.optional().describe("Model replies for each child.").meta(form("Replies for each")),
  timeout_secs: seconds.optional().describe("Working time for each child."),
  max_budget_usd: usd.optional().describe("For all its children in a run, together. Its own calls do not count."),
});

const remote = object({
  card_url: text.describe("The URL of its agent card.").meta(form("Address of its card")),
  auth_ref: slotRef.describe("The credential slot whose secret goes with every request."),
  approval: gates.approval.describe("Whether a message waits for a person. Default: only after outside text."),
  repeatable: gates.repeatable.describe("A model may send it the same brief more than once in a context."),
  vars: z
    .record(text, text)
    .optional()
    .describe("The vars that another Dept needs, sent as `metadata.vars`. Each is text, and may hold `{vars.name}`.")
    .meta(form("Vars", { item: "a var" })),
});

export function createAgentSchema<Kit extends KitKeys>(kits: readonly Kit[]) {
  const ofKits = kits.flatMap(({ agentKeys = {} }) => Object.keys(agentKeys));
  const oneIsNeeded = ["system_prompt", "remote", "coding_agent", "tools", "workspace", ...ofKits];
  return object({
    $schema: z.string().optional(),
    kind: z
      .literal("agent", `can only be "agent": a manifest is never a department.\n${USE_A_DEPARTMENT}`)
      .optional()
      .describe("Accepted, and changes nothing."),
    name: text
      .optional()
      .describe("For people. Commands take the slug, which is the file's name.")
      .meta(form("Name", { widget: "identity" })),
    description: z
      .string()
      .optional()
      .describe("The agent's one job. It is the default role in a department.")
      .meta(form("Job")),
    // It is empty only when it was left out. check/agent.ts says which agents may do that.
    system_prompt: z
      .string()
      .trim()
      .min(1)
      .default("")
      .describe(
        "Its instructions. A remote or coding agent needs none, nor does one that only tool steps use. {vars.name} is filled in, and other braces are text.",
      )
      .meta(form("Instructions", { widget: "prompt" })),
    model: modelName.optional().describe("Its own model, as provider/model. Default: the project's."),
    fallback_models: z.array(modelName).max(8).optional().describe("Tried in order when the model keeps failing."),
    max_output_tokens: count
      .optional()
      .describe("For each reply, reasoning included. Default 8192, or 32000 for a model that reasons."),
    temperature: z
      .number()
      .min(0)
      .max(2)
      .optional()
      .describe("Left out for models that refuse it. Default: the provider's."),
    reasoning: z
      .enum(["none", "low", "medium", "high"])
      .optional()
      .describe("How hard a reasoning model thinks. Default: the provider's."),
    provider_options: z
      .record(
        text,
        requestFields("must hold one provider's options.\nName the provider first: {openai: {serviceTier: flex}}"),
      )
      .optional()
      .describe("By a provider's name or type: fields of its requests, or options of its AI SDK library.")
      .meta(form("Provider options", { item: "a provider" })),
    context_window: count
      .optional()
      .describe("Tokens that the model accepts. Ollama is set to it. Default: from the server or the bundled table."),
    compact_at_tokens: wholeNumber
      .optional()
      .describe(
        "A longer history is replaced by a summary. 0 means never. Default: what the window and max_tokens leave room for.",
      ),
    must_call: z
      .array(text)
      .optional()
      .describe("An answer with no successful call of these tools is not accepted.")
      .meta(form("An answer counts only after a successful call of", { options: "tools" })),
    output_schema: jsonSchema
      .optional()
      .describe("A JSON Schema (2020-12) that the answer must meet.")
      .meta(form("Fields of the answer", { widget: "json-schema", item: "a field" })),
    output_optional: flag.describe("An empty answer counts as success."),
    file_parts: z
      .array(z.enum(["image", "pdf"]))
      .optional()
      .meta({
        title: "Attachments that it takes",
        description:
          "The kinds of attachment that its model takes. Without `pdf`, it is given a PDF's text. Default: both.",
        default: ["image", "pdf"],
      }),
    output_files: flag.describe("Lets the agent hand files back beside its answer."),
    ask_user: flag.describe("Lets the agent ask the user a question, and wait for the answer."),
    tools: z
      .array(tool)
      .max(128)
      .optional()
      .describe("HTTP requests and templates that its model may call.")
      .meta(form("Tools", { item: "a tool", isFolded: true, newItem: { action: { type: "http" } } })),
    ...joinKeys(kits, "agentKeys"),
    workspace: createWorkspaceSchema(kits),
    coding_agent: name
      .optional()
      .describe("A coding agent in dept.yaml, which does this agent's tasks.")
      .meta(form("Program", { options: "coding_agents" })),
    approval: gates.approval.describe(
      "For a coding or remote agent: whether a task waits for a person. Default: only after outside text.",
    ),
    credential_slots: credentialSlots
      .describe("Its secrets, each bound to the hosts that may receive it.")
      .meta(form("Credentials", { item: "a slot" })),
    guardrails: guardrails
      .optional()
      .describe("Rules for the text that it is given, and that it writes.")
      .meta(form("Guardrails", { isInline: true })),
    remote: remote
      .optional()
      .describe("Makes this an agent that runs elsewhere, and is called over A2A.")
      .meta(form("Remote agent")),
    sub_agents: subAgents
      .optional()
      .describe("Lets the agent start other agents in the background.")
      .meta(form("Subagents", { isInline: true })),
  }).meta({ anyOf: oneIsNeeded.map((key) => ({ required: [key] })) });
}

/** A manifest without the keys of any kit. A kit reads its own through a type that adds them. */
export type AgentDefinition = z.infer<ReturnType<typeof createAgentSchema<KitKeys>>>;
