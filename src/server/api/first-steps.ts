import { z } from "zod";
import { TEMPLATES } from "../../authoring/start/templates.ts";
import { ADMINS, READERS } from "../../service/principal.ts";
import { pastedKey } from "./keys.ts";
import { route } from "./route.ts";

const provider = {
  provider: z.string().max(64).optional().describe("One of those that GET /start lists."),
  address: z
    .string()
    .max(2000)
    .optional()
    .describe("In its place, an OpenAI-compatible server. It takes the server's own admin token."),
  key: pastedKey.optional(),
};
const rate = z.number().min(0).max(1e6);

export const firstStepRoutes = [
  route("GET /start", {
    operation: "getFirstSteps",
    summary: "Say how far a new project has come: its model, the providers to choose from, and its first team",
    roles: READERS,
    response: z.object({
      model: z.string().nullable(),
      may_choose_model: z.boolean().describe("False once the project's folder has given it a model."),
      may_give_address: z.boolean(),
      providers: z.array(z.object({ name: z.string(), has_key: z.boolean() })),
      team: z.string().nullable(),
    }),
    handle: ({ client }) => client.firstSteps.read(),
  }),
  route("POST /start/models", {
    isRepeatable: true,
    operation: "listServedModels",
    summary: "Ask a local or OpenAI-compatible server for its models, and change nothing",
    roles: ADMINS,
    body: z.strictObject(provider),
    response: z.object({ models: z.array(z.string()) }),
    handle: async ({ client, body }) => ({ models: await client.firstSteps.listModels(body) }),
  }),
  route("PUT /start/model", {
    operation: "chooseFirstModel",
    summary: "Write a new project's model into dept.yaml, and store its key. With `needs_price`, nothing was changed",
    roles: ADMINS,
    body: z.strictObject({
      ...provider,
      model: z.string().max(200).describe("As its provider names it."),
      price: z
        .strictObject({ input: rate, output: rate })
        .optional()
        .describe("USD per million tokens, where none is known."),
    }),
    response: z.object({ model: z.string(), needs_price: z.boolean() }),
    handle: ({ client, body }) => client.firstSteps.chooseModel(body),
  }),
  route("POST /start/team", {
    operation: "createFirstTeam",
    summary: "Write one of the templates of `dept init` into a project that has no agent",
    roles: ADMINS,
    body: z.strictObject({ template: z.enum(TEMPLATES) }),
    response: z.object({ team: z.string(), created: z.array(z.string()) }),
    handle: async ({ client, body: { template } }) => ({
      team: template,
      created: await client.firstSteps.createTeam(template),
    }),
  }),
];
