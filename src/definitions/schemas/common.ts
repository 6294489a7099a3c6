import { z } from "zod";
import { parseHost } from "../../base/hosts.ts";
import { looksLikeKey, VARIABLE_NAME } from "../../base/key-shapes.ts";
import { isName, NAME_RULE } from "../../base/names.ts";
import { isTimezone } from "../../base/timezones.ts";
import { listReferences } from "../../base/variable-references.ts";
import { form } from "./form.ts";

// A custom message is "cause\nremedy". The cause follows the name of the key.

/** A strict object whose error for an unknown key carries the known ones. */
export function object<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape).filter((key) => key !== "$schema");
  return z.strictObject(shape, { error: ({ code }) => (code === "unrecognized_keys" ? known.join(" ") : undefined) });
}

// Editors differ on Unicode classes, so the published patterns catch only the common mistakes.
export const name = z
  .string()
  .normalize()
  .refine(isName, `is not a valid name.\n${NAME_RULE}`)
  .meta({ pattern: "^[^\\s/]+$", maxLength: 64 });
export const text = z.string().min(1);
export const count = z.int().positive();
export const wholeNumber = z.int().nonnegative();
/** Every switch may be left out. */
export const flag = z.boolean().optional();
export const onFailure = z.enum(["continue", "fail"]).optional();
export const usd = z.number().nonnegative();
export const seconds = z.number().positive().max(2_000_000);
export const timezone = text.refine(
  isTimezone,
  "is not a time zone.\nWrite its IANA name, such as Europe/Berlin, America/New_York or UTC.",
);
export const jsonSchema = z.record(z.string(), z.unknown());
export const modelName = z
  .string()
  .regex(/^[^\s/]+\/\S+$/, "must be provider/model.\nFor example: anthropic/claude-sonnet-5-5 or ollama/llama3.2.");
const KEY_FOR_NAME =
  "holds what looks like a key, where the name of a variable belongs.\nWrite a name such as SHOP_TOKEN, and keep the key in .env or under Keys in the web UI.";
export const envName = z
  .string()
  .refine((given) => !looksLikeKey(given), { error: KEY_FOR_NAME, abort: true })
  .regex(VARIABLE_NAME, "must name an environment variable.\nWrite the name, and keep the value in .env.")
  .meta({ "x-form": { isVariable: true } });
/** Text in which `${NAME}` stands for a variable. */
export const referringText = z
  .string()
  .refine((given) => !listReferences(given).some((one) => looksLikeKey(one.name)), KEY_FOR_NAME);
export const host = z
  .string()
  .refine(
    (entry) => parseHost(entry) !== undefined,
    "must be one exact host, with an optional port.\nFor example: shop.example.com or 127.0.0.1:9000.",
  )
  .meta({ pattern: "^[^\\s/*@]+$" });
export const headerName = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a valid header name.\nUse letters, digits and hyphens.");

/** The operator's own headers for a provider or an MCP server. */
export const fixedHeaders = z
  .record(headerName, referringText.regex(/^[ -~]+$/, "must be one line of ASCII text.\nRetype it."))
  .optional()
  // biome-ignore lint/suspicious/noTemplateCurlyInString: It shows what users write.
  .describe("Sent with every request. `${NAME}` stands for that variable, which is masked like a key.");

export const slotRef = text
  .optional()
  .describe("The ref of one of this agent's credential slots.")
  .meta(form("Credential", { options: "credential_slots" }));

export const slotRefs = z
  .union([text, z.array(text).min(1).max(8)])
  .optional()
  .describe("The ref of one of this agent's credential slots, or a list of those that go together.")
  .meta(form("Credential", { options: "credential_slots", widget: "slots" }));

export const limits = object({
  max_budget_usd: usd.optional().describe("The most that a run may cost, over its whole tree. Default 5."),
  max_tokens: count.optional().describe("Input and output tokens in a run, cache reads aside. Default 2,000,000."),
  timeout_secs: seconds
    .optional()
    .describe("Working time, without queueing, downtime or waiting for a person. Default 1800."),
  max_hops: wholeNumber.optional().describe("Delegations that models choose in a run. Default 32."),
  max_depth: wholeNumber.max(64).optional().describe("How deep delegations may nest. Default 4."),
  max_concurrent: count
    .optional()
    .describe("Tasks at work at once in a run. A parent that waits holds no slot. Default 8."),
  max_turns: count.optional().describe("Model replies in one task. Default 20."),
  max_steps: count.optional().describe("Workflow steps in a run, with each item and round. Default 5,000."),
  max_journal_mb: count
    .optional()
    .describe("How much memory a run's journal may take: its messages, results and answers. Default 64."),
  max_no_progress: count
    .optional()
    .describe("Turns in a row that only repeat earlier calls and get the same results. Default 3."),
});

const rails = object({
  max_length: count.optional().describe("Blocks text of more characters than this."),
  deny: z
    .array(z.string().trim().min(1).max(200))
    .max(500)
    .optional()
    .describe("Blocks text that holds one of these phrases, in any letter case or spacing.")
    .meta(form("Blocked phrases")),
  redact_pii: flag
    .describe("Replaces email addresses, phone and card numbers, IBANs and SSNs.")
    .meta(form("Redact personal data")),
  http: object({
    url: text.describe("Where the text is posted."),
    auth_ref: slotRef.describe("The credential slot whose secret goes with it."),
    timeout_secs: seconds.optional().describe("With no answer in this time, the text is blocked. Default 10."),
  })
    .optional()
    .describe('A service that is sent {direction, member, text} and answers {"allow": true or false}.')
    .meta(form("Checking service", { switchKey: "url" })),
});

export const guardrails = object({
  input: rails
    .optional()
    .describe("For the request or brief, and for people's answers.")
    .meta(form("What it is given", { isInline: true })),
  output: rails
    .optional()
    .describe("For all that the member writes or forwards.")
    .meta(form("What it says", { isInline: true })),
});

const oauthParams = z.record(text, z.string()).optional();

const oauthSettings = object({
  issuer: text.optional().describe("The service's issuer, whose metadata gives both URLs. A person signs in."),
  authorize_url: text.optional().describe("The page where a person signs in. It goes with token_url."),
  token_url: text.optional().describe("Where tokens come from. Alone, it means client credentials, and no person."),
  client_id: text.optional().describe("The id that the service gave your app. With no id, Dept registers itself."),
  client_id_env: envName.optional().describe("The variable that holds that id.").meta(form("Client ID variable")),
  client_secret_env: envName
    .optional()
    .describe("The variable that holds the app's secret, if it has one.")
    .meta(form("Client secret variable")),
  client_auth: z
    .enum(["basic", "post"])
    .optional()
    .describe("Whether that secret goes in a header or in the form. Without this, Dept finds out.")
    .meta(form("Client secret sent by", { labels: { "": "Whichever works" } })),
  scopes: z.array(text).max(200).optional().describe("What the token may do. Ask for no more than the tools need."),
  audience: text.optional().describe("The API that the token is for, at services that call it the audience."),
  resource: z
    .union([text, z.literal(false)])
    .optional()
    .describe(
      "The same, at those that call it the resource. For an MCP server it is the server's URL, unless this is false.",
    )
    .meta(form("Resource", { labels: { "": "The default", string: "This one", false: "None" } })),
  redirect_uri: text
    .optional()
    .describe("Where the service sends the browser after `dept connect`, if it needs that registered.")
    .meta(form("Redirect URI", { placeholder: "http://127.0.0.1:8976/callback" })),
  authorize_params: oauthParams
    .describe("More parameters for the sign-in page, such as access_type: offline.")
    .meta(form("Sign-in parameters", { item: "a parameter" })),
  token_params: oauthParams
    .describe("More parameters for every request for a token.")
    .meta(form("Token parameters", { item: "a parameter" })),
});

export const credentialSlot = object({
  ref: text.describe("The name that auth_ref uses.").meta(form("Slot name")),
  env: envName
    .optional()
    .describe("The variable that holds the secret, unless one is stored for the slot.")
    .meta(form("Environment variable")),
  allowed_hosts: z
    .array(host)
    .min(1)
    .optional()
    .describe(
      "The only hosts that the secret is sent to. One with no port covers every port. With none, it goes only to programs.",
    ),
  auth_scheme: z
    .enum(["bearer", "basic", "raw", "header", "query"])
    .optional()
    .describe(
      "How it is sent. For basic it is user:password, and for raw the whole Authorization value. Default bearer.",
    )
    .meta(form("Sent as")),
  header_name: headerName
    .optional()
    .describe("The header, for auth_scheme: header.")
    .meta(form("Header", { needs: { key: "auth_scheme", value: "header" } })),
  param_name: text
    .optional()
    .describe("The query parameter, for auth_scheme: query.")
    .meta(form("Parameter", { needs: { key: "auth_scheme", value: "query" } })),
  oauth: z
    .union([z.literal(true), oauthSettings])
    .optional()
    .describe("The secret is a token that Dept gets and renews by OAuth. With true, the server is asked how.")
    .meta(form("OAuth", { labels: { "": "No", true: "As the server says", object: "With settings" } })),
});

export const credentialSlots = z.array(credentialSlot).max(64).optional();

export type WrittenLimits = z.infer<typeof limits>;
export type Rails = z.infer<typeof rails>;
export type Guardrails = z.infer<typeof guardrails>;
export type CredentialSlot = z.infer<typeof credentialSlot>;
export type OAuthSettings = z.infer<typeof oauthSettings>;
export type JsonSchema = z.infer<typeof jsonSchema>;
