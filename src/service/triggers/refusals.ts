import { describeMissingKeys, preflight } from "../../engine/preflight.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Firing } from "../../journal/trigger-store.ts";

/** What an expression's failure says before its colon is made of the file's own keys. */
const FAILED_EXPRESSION = /^The trigger's [^:\n]+/;

export const mayQuotePayload = ({ outcome, source, reason }: Firing): boolean =>
  outcome === "refused" && source !== "schedule" && reason !== "quota" && reason !== "definition";

/** What keeps the trigger's team from starting, whatever the event. */
async function listTeamFaults(worker: Worker, slug: string): Promise<string[]> {
  const { project } = worker;
  const { team } = await worker.loadTeam(project.catalog.triggers.get(slug)?.value.run ?? "");
  const { errors, missingKeys } = await preflight(project, team, {});
  return [...errors, ...describeMissingKeys(worker.isQueueOnly ? [] : missingKeys)];
}

/** Why an event was refused, in words that hold nothing of its payload. */
export async function describeRefusal(worker: Worker, slug: string, firing: Firing): Promise<string> {
  const note = firing.note ?? "";
  if (!mayQuotePayload(firing)) return note;
  const [expression] = FAILED_EXPRESSION.exec(note) ?? [];
  const faults = expression ? [] : await listTeamFaults(worker, slug).catch(() => []);
  if (faults.length > 0) return faults.join("\n");
  const cause = expression?.replace(/\.$/, "") ?? "The team does not take this event's input, vars or context";
  return `${cause}. See \`dept triggers show ${slug}\`.`;
}
