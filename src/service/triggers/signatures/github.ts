import { isRecord } from "../../../base/input-limits.ts";
import { computeHmac, readTextField, type Scheme, takePrefixed } from "./scheme.ts";

/** Gitea and Forgejo sign in the same way. X-GitHub-Delivery is not signed, so it cannot identify a delivery. */
export const github: Scheme = {
  needs: () => "X-Hub-Signature-256",
  readClaim: (headers) => ({ signatures: takePrefixed([headers.get("x-hub-signature-256") ?? ""], "sha256=") }),
  sign: (key, signed) => computeHmac(key, signed, "hex"),
  // A ping is known by its body, since X-GitHub-Event is not signed either.
  answerHandshake: (body) =>
    readTextField(body, "zen") && isRecord(body) && "hook_id" in body ? { body: { outcome: "ping" } } : undefined,
};
