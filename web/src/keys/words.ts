import type { Answer } from "../api.ts";

export type Key = Answer<"GET /keys">["keys"][number];

export const SOURCES = { environment: "the server's environment", dotenv: "the .env file", store: "the store" };

/** Says why a stored value is not the one in use. */
export function describeStored({ stored, source, locked }: Key): string | undefined {
  if (stored === "overridden" && source) return `A value is stored here too, but ${SOURCES[source]} comes first.`;
  if (stored === "unreadable") return "A value is stored, but under another DEPT_SECRET_KEY than this server's.";
  if (stored !== "not_used") return undefined;
  return locked
    ? "A value is stored, but is not used."
    : "A value is stored for other hosts, so it is not sent to these.";
}
