import { computeHmac, type Scheme, takePrefixed } from "./scheme.ts";

/** An HMAC of the body alone, as Shopify, Linear, Intercom, PagerDuty and many others send. */
export const hmac: Scheme = {
  needs: ({ header, prefix }) => `${header}${prefix ? `, starting with ${prefix}` : ""}`,
  readClaim(headers, { header = "", prefix = "", encoding }) {
    const value = headers.get(header) ?? "";
    const items = prefix.includes(",") ? [value] : value.split(",").map((item) => item.trim());
    const signatures = takePrefixed(items, prefix);
    return { signatures: encoding === "base64" ? signatures : signatures.map((hex) => hex.toLowerCase()) };
  },
  sign: (key, signed, { encoding = "hex", algorithm }) => computeHmac(key, signed, encoding, algorithm),
};
