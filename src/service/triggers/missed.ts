import { routeMissed } from "../../engine/notifications.ts";
import type { Project } from "../../engine/project.ts";
import type { NewNotification } from "../../journal/notifications.ts";
import type { Firing } from "../../journal/trigger-store.ts";
import { mayQuotePayload } from "./refusals.ts";

const HOUR_MS = 3_600_000;
export const MEANT_SKIPS = ["paused", "own_post", "guest"];

/** Nobody meant it to start no run, and nobody was there to see that it did not. */
const isMiss = ({ outcome, reason, source }: Firing): boolean =>
  source !== "manual" && (outcome === "refused" || (outcome === "skipped" && !MEANT_SKIPS.includes(reason ?? "")));

/** The cause of a refusal may quote a payload, which no rail has read. */
function describeCause(slug: string, firing: Firing): string {
  const { note } = firing;
  return mayQuotePayload(firing) || !note ? `Its run was refused. See \`dept triggers show ${slug}\`.` : note;
}

/** The `missed` notifications for these firings. Each reason is told at most once an hour. */
export function announceMissed(project: Project, slug: string, firings: Firing[]): NewNotification[] {
  const missed = firings.filter(isMiss);
  const team = project.catalog.triggers.get(slug)?.value.run;
  return [...new Set(missed.map(({ reason }) => reason))].flatMap((reason) => {
    const same = missed.filter((firing) => firing.reason === reason);
    const last = same.at(-1) as Firing;
    const notice = { trigger: slug, team, at: new Date(last.at).toISOString(), cause: describeCause(slug, last) };
    return routeMissed(project, { ...notice, count: same.length }, `${reason} ${Math.floor(last.at / HOUR_MS)}`);
  });
}
