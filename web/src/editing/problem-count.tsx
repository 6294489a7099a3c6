import type { ReactNode } from "react";
import type { Problem } from "../../../src/base/errors.ts";
import { plural } from "../format.ts";
import { isError } from "../ui/problems.tsx";
import { Badge } from "../ui/states.tsx";

/** Errors if there are any, else warnings, else nothing. */
export function ProblemCount({ problems }: { problems: Problem[] }): ReactNode {
  const errors = problems.filter(isError).length;
  if (errors > 0) return <Badge tone="bad">{plural(errors, "error")}</Badge>;
  return problems.length > 0 && <Badge tone="warning">{plural(problems.length, "warning")}</Badge>;
}
