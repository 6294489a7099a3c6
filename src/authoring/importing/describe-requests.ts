import { plural } from "../../base/text.ts";
import type { Preview } from "./plan.ts";

const MAX_REQUESTS = 12;

function describeWrite({ tool, request, gate }: Preview["wants"]["writes"][number]): string {
  const approval = gate === "always" ? "after approval" : `after approval when ${gate}`;
  return `${tool}${request ? ` (${request})` : ""}, ${gate === null ? "with no approval" : approval}`;
}

/** An API's many requests are only counted: the person has just chosen them, and a thousand lines would hide the rest. */
export function describeRequests({ format, wants: { reads, writes } }: Pick<Preview, "format" | "wants">) {
  const isLong = ({ length }: unknown[]): boolean => format === "openapi" && length > MAX_REQUESTS;
  const isGated = writes.every(({ gate }) => gate === "always");
  return {
    Reads: isLong(reads) ? [plural(reads.length, "request")] : reads,
    Writes:
      isLong(writes) && isGated
        ? [`${plural(writes.length, "request")}, each after approval`]
        : writes.map(describeWrite),
  };
}
