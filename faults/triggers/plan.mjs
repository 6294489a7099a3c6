const GATED_SHARE = 0.5;
const MAX_SECS = 100;
const MIN_LANES = 4;

/** The events go on for this long, at the same rate for occurrences and deliveries. */
export function measure(events) {
  const lanes = Math.max(MIN_LANES, Math.ceil(events / MAX_SECS));
  return { lanes, secs: Math.ceil(events / lanes) };
}

/** A deed names one event. It is also its run's context, and what that run writes to the shop. */
export const nameOccurrence = (slug, at) => `${slug}@${at / 1000}`;
export const isGated = (deed, chance) => chance("gated", deed) < GATED_SHARE;

/** Schedules that together come exactly `events` times, each in some seconds of one minute. */
export function planSchedules(events, start) {
  const { lanes } = measure(events);
  const times = new Map();
  for (let index = 0; index < events; index++) {
    const at = start + Math.floor(index / lanes) * 1000;
    const slug = `lane-${index % lanes}-${new Date(at).getUTCMinutes()}`;
    times.set(slug, [...(times.get(slug) ?? []), at]);
  }
  return [...times].map(([slug, list]) => {
    const [first, seconds] = [new Date(list[0]), list.map((at) => new Date(at).getUTCSeconds())];
    const rest = [first.getUTCMinutes(), first.getUTCHours(), first.getUTCDate(), first.getUTCMonth() + 1, "*"];
    return { slug, cron: [seconds.join(), ...rest].join(" "), deeds: list.map((at) => nameOccurrence(slug, at)) };
  });
}

/** Half of the second copies come at the same moment as the first, and the others up to 3 s later. */
export function planDeliveries(events, chance) {
  const { secs } = measure(events);
  return Array.from({ length: events }, (_, index) => {
    const first = (index / events) * secs * 1000;
    const gap = Math.max(0, chance("gap", index) * 6000 - 3000);
    return { deed: `delivery-${index}`, slug: index % 2 ? "standard" : "github", afterMs: [first, first + gap] };
  });
}
