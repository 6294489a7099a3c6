import { computeHmac, parseUnixTime, readTextField, type Scheme, takePrefixed } from "./scheme.ts";

export const stripe: Scheme = {
  needs: () => "Stripe-Signature",
  readClaim(headers) {
    const items = (headers.get("stripe-signature") ?? "").split(",").map((item) => item.trim());
    const [time] = takePrefixed(items, "t=");
    const signedAt = parseUnixTime(time);
    // Stripe tells receivers to ignore every version but v1, which prevents a downgrade.
    return signedAt ? { signatures: takePrefixed(items, "v1="), preamble: `${time}.`, signedAt } : undefined;
  },
  sign: (key, signed) => computeHmac(key, signed, "hex"),
  // A retry can differ in `pending_webhooks`, so the body's hash would not do. Others sign like Stripe, and their `id` may be a record's.
  identify(body) {
    const id = readTextField(body, "id");
    return id?.startsWith("evt_") ? { id } : {};
  },
};
