import { z } from "zod";
import { envName, flag, object, referringText, seconds, text, wholeNumber } from "./common.ts";

// Whatever starts a program is declared in dept.yaml, and only named by a manifest.

const variable = z.union(
  [
    referringText,
    object({ from: envName.describe("One of the operator's own variables. Its value is masked in what comes back.") }),
    object({ slot: text.describe("In place of from: a credential slot of the agent that uses the program.") }),
  ],
  'is not a value for a variable.\nWrite text, {from: VARIABLE} or {slot: ref}. Put a number in quotes: "8080".',
);

export const variables = z
  .record(envName, variable)
  // biome-ignore lint/suspicious/noTemplateCurlyInString: It shows what users write.
  .describe("Its variables: all that it sees beside the base environment. In text, `${NAME}` stands for one of yours.");

export const program = {
  command: text.describe("The program. No shell reads it."),
  args: z.array(z.string()).max(256).optional().describe("Its arguments."),
  env: variables.optional(),
  unsandboxed: flag.describe("Lets it read .env and the store. For one that needs sudo, snap or rootless containers."),
};

export const codingAgent = object({
  ...program,
  start_timeout_secs: seconds.optional().describe("For it to start and open a session. Default 60."),
  keep_secs: wholeNumber
    .max(86_400)
    .optional()
    .describe("How long it is kept running while its request waits for a person. 0 ends it at once. Default 600."),
});

export type Variables = z.infer<typeof variables>;
export type ProgramDefinition = z.infer<z.ZodObject<typeof program>>;
export type CodingAgent = z.infer<typeof codingAgent>;
