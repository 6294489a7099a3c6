import { z } from "zod";
import { envName, flag, headerName, object, text } from "./common.ts";

export const SIGNATURE_SCHEMES = ["github", "stripe", "slack", "zendesk", "standard", "hmac", "token"] as const;

const keys = object({
  verify: z.enum(SIGNATURE_SCHEMES).describe("How the sender signs its deliveries."),
  secret_env: z
    .union([envName, z.array(envName).min(1).max(4)])
    .describe("The variable that holds the signing secret. List two while one secret replaces another."),
  header: headerName
    .optional()
    .describe("For hmac, the header with the signature. For token, the one with the token: default Authorization."),
  prefix: text.optional().describe("For hmac: what comes before the signature in its header, such as sha256=."),
  encoding: z.enum(["hex", "base64"]).optional().describe("For hmac: how the signature is written. Default hex."),
  algorithm: z.enum(["sha256", "sha512", "sha1"]).optional().describe("For hmac: the hash. Default sha256."),
  allow_loops: flag.describe("A team's own posts start it too, for as long as its quota lasts."),
});

/** The `webhook` key of a trigger. */
export const webhookSchema = keys.superRefine((webhook, context) => {
  const report = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  const { verify } = webhook;
  if (verify === "hmac") {
    if (!webhook.header) report("verify", "is hmac, which needs a header.\nAdd one, such as header: X-Signature.");
    return;
  }
  for (const key of ["header", "prefix", "encoding", "algorithm"] as const) {
    if (webhook[key] === undefined || (key === "header" && verify === "token")) continue;
    report(key, `has no effect with verify: ${verify}.\nRemove it, or use verify: hmac.`);
  }
});

export type Webhook = z.infer<typeof webhookSchema>;
export type SignatureScheme = Webhook["verify"];

export const listSecretVariables = ({ secret_env }: Webhook): string[] => [secret_env].flat();
