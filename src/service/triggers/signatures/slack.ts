import { computeHmac, parseUnixTime, readTextField, type Scheme, takePrefixed } from "./scheme.ts";

export const slack: Scheme = {
  needs: () => "X-Slack-Signature and X-Slack-Request-Timestamp",
  readClaim(headers) {
    const time = headers.get("x-slack-request-timestamp");
    const signedAt = parseUnixTime(time);
    const signatures = takePrefixed([headers.get("x-slack-signature") ?? ""], "v0=");
    return signedAt ? { signatures, preamble: `v0:${time}:`, signedAt } : undefined;
  },
  sign: (key, signed) => computeHmac(key, signed, "hex"),
  identify: (body) => ({ id: readTextField(body, "event_id") }),
  answerHandshake(body) {
    if (readTextField(body, "ssl_check")) return {};
    const isChallenge = readTextField(body, "type") === "url_verification";
    return isChallenge ? { body: { challenge: readTextField(body, "challenge") } } : undefined;
  },
};
