import type { Outcome } from "../../journal/events.ts";
import type { Assignment } from "../request.ts";

export async function runCodingAgent(_task: Assignment): Promise<Pick<Outcome, "output" | "files" | "degraded">> {
  return { output: "" };
}
