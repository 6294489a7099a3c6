import { computeHmac, readTextField, type Scheme } from "./scheme.ts";

const ISO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/;
const HOUR_MS = 3_600_000;

export const zendesk: Scheme = {
  needs: () => "X-Zendesk-Webhook-Signature and X-Zendesk-Webhook-Signature-Timestamp",
  readClaim(headers) {
    // Nothing separates the time from the body, so only a strict form keeps bytes from moving between them.
    const time = headers.get("x-zendesk-webhook-signature-timestamp") ?? "";
    const signatures = [headers.get("x-zendesk-webhook-signature") ?? ""];
    return ISO_TIME.test(time) ? { signatures, preamble: time, signedAt: Date.parse(time) } : undefined;
  },
  sign: (key, signed) => computeHmac(key, signed, "base64"),
  // Only an event has an id of its own. The body of a Zendesk trigger is an admin's template, whose `id` may be the
  // ticket's, and which is the same whenever a customer answers "yes". The signed time prevents a later replay.
  identify(body) {
    const id = readTextField(body, "type")?.startsWith("zen:event-type:") && readTextField(body, "id");
    return id ? { id } : { lifetimeMs: HOUR_MS };
  },
};
