import type { TriggerReport } from "../../authoring/report/triggers.ts";
import type { ShownFiring, ShownTrigger } from "../../service/triggers/listing.ts";
import { indent, oneLine, usd } from "../output.ts";

/** Such as "Mon 2027-01-04 08:00:00", in the schedule's zone or else the machine's. */
function formatTime(at: string, zone: string | null): string {
  const timeZone = zone ?? undefined;
  const time = new Date(at);
  return `${time.toLocaleDateString("en", { weekday: "short", timeZone })} ${time.toLocaleString("sv", { timeZone })}`;
}

const describeOn = ({ on, timezone }: Pick<ShownTrigger, "on" | "timezone">): string =>
  timezone ? `${on} (${timezone})` : (on ?? "");

function describeNext({ state, paused_by, next, timezone }: ShownTrigger, count: number): string {
  if (state === "broken") return "its file has errors: see `dept check`";
  if (state === "paused") return `paused by ${paused_by}`;
  return next
    .slice(0, count)
    .map((at) => formatTime(at, timezone))
    .join(", ");
}

export function toTriggerRow(trigger: ShownTrigger): string[] {
  const { name, run, last, timezone } = trigger;
  const ending = last ? `${formatTime(last.at, timezone)} ${last.outcome} ${last.run_id ?? last.reason ?? ""}` : "";
  return [name, run ?? "", describeOn(trigger), describeNext(trigger, 1), ending];
}

export function toFiringRow({ at, source, outcome, note, run_id }: ShownFiring, zone: string | null): string[] {
  return [formatTime(at, zone), source === "manual" ? `${outcome} by hand` : outcome, run_id ?? note ?? ""];
}

export function describeTrigger(trigger: ShownTrigger): string {
  const { name, run, file, max_daily_usd, used_today_usd } = trigger;
  const next = describeNext(trigger, 3);
  const lines = [
    ...(run ? [`Runs ${run} on ${describeOn(trigger)}`] : []),
    ...(next ? [`Next: ${next}`] : []),
    `Used today: ${usd(used_today_usd)} of ${usd(max_daily_usd)}`,
  ];
  return [`${name} (${file})`, ...lines.map((line) => indent(oneLine(line)))].join("\n");
}

/** Its lines in `dept check`. */
export function listTriggerLines(trigger: TriggerReport): string[] {
  const { name, run, next_at, timezone, most_cost_per_day: cost } = trigger;
  const lines = [
    ...(next_at ? [`Next: ${formatTime(next_at, timezone)}`] : []),
    cost.usd === null
      ? `Its cost has no bound in USD: ${cost.because}.`
      : `It costs at most ${usd(cost.usd)} a day (${cost.because}).`,
  ];
  return [oneLine(`${name}: a trigger that runs ${run} on ${describeOn(trigger)}`), ...lines.map(indent)];
}
