import { computeHmac, parseUnixTime, type Scheme, takePrefixed } from "./scheme.ts";

/** Svix sends the same headers under its own name. */
const readHeader = (headers: Headers, name: string): string | undefined =>
  headers.get(`webhook-${name}`) ?? headers.get(`svix-${name}`) ?? undefined;

/** The Standard Webhooks specification, with symmetric keys. */
export const standard: Scheme = {
  needs: () => "webhook-id, webhook-timestamp and webhook-signature",
  readClaim(headers) {
    const [id, time, list = ""] = ["id", "timestamp", "signature"].map((name) => readHeader(headers, name));
    const signedAt = parseUnixTime(time);
    const signatures = takePrefixed(list.split(" "), "v1,");
    return id && signedAt ? { signatures, preamble: `${id}.${time}.`, signedAt } : undefined;
  },
  decodeSecret(secret) {
    const base64 = secret.replace(/^whsec_/, "");
    return /^[A-Za-z\d+/]{2,}={0,2}$/.test(base64) ? Buffer.from(base64, "base64") : undefined;
  },
  sign: (key, signed) => computeHmac(key, signed, "base64"),
  identify: (_body, headers) => ({ id: readHeader(headers, "id") }),
  // The answer is signed with a key that is derived for this alone, so it cannot serve as a delivery's signature.
  answerChallenge(headers, key) {
    const challenge = headers.get("webhook-challenge");
    if (!challenge) return undefined;
    const derived = Buffer.from(computeHmac(key, [Buffer.from("wev-v1")], "hex"), "hex");
    const answer = computeHmac(derived, [Buffer.from(challenge)], "base64");
    return { headers: { "webhook-challenge-response": `v1,${answer}` } };
  },
};
