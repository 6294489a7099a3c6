import type { Scheme } from "./scheme.ts";

const TEN_MINUTES_MS = 600_000;

/** For a sender that can only add a fixed header. The token vouches for the whole request, with its other headers. */
export const token: Scheme = {
  needs: ({ header = "Authorization: Bearer" }) => header,
  readClaim(headers, { header = "authorization" }) {
    const value = headers.get(header) ?? "";
    return { signatures: [value, value.replace(/^Bearer +/i, "")] };
  },
  // Headers arrive as Latin-1, one character for each byte.
  sign: (key) => key.toString("latin1"),
  ignoresBody: true,
  identify(_body, headers) {
    const id = headers.get("idempotency-key");
    return id ? { id } : { lifetimeMs: TEN_MINUTES_MS };
  },
};
