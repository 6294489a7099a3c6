/** A schedule of one of the kinds that the form has simple choices for. Weekdays count from 0 for Sunday, as in cron. */
export type Plan =
  | { every: "minutes"; step: number }
  | { every: "hour"; minute: number }
  | { every: "day"; time: string }
  | { every: "week"; time: string; weekdays: number[] }
  | { every: "month"; time: string; day: number | "L" };

export const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
export const WEEK_ORDER = [1, 2, 3, 4, 5, 6, 0];
/** Any other step starts again at the full hour, so its gaps are not all the same. */
export const MINUTE_STEPS = [2, 3, 4, 5, 6, 10, 12, 15, 20, 30];

const CODES = WEEKDAYS.map((name) => name.slice(0, 3).toUpperCase());

function readNumber(text: string, most: number): number | undefined {
  return /^\d{1,2}$/.test(text) && Number(text) <= most ? Number(text) : undefined;
}

function readWeekdays(field: string): number[] | undefined {
  const days = new Set<number>();
  for (const part of field.split(",")) {
    const ends = part.split("-").map((end) => readNumber(end, 7) ?? CODES.indexOf(end));
    const [first = -1, last = first] = ends;
    if (ends.length > 2 || first < 0 || last < first) return undefined;
    for (let day = first; day <= last; day++) days.add(day % 7);
  }
  return WEEK_ORDER.filter((day) => days.has(day));
}

/** Gives nothing for a schedule that only cron can say. */
export function readPlan(cron: string): Plan | undefined {
  const fields = cron.trim().toUpperCase().split(/\s+/);
  const [minutes = "", hours = "", days = "", months, weekdayField = ""] = fields;
  if (fields.length !== 5 || months !== "*") return undefined;
  const [minute, hour] = [readNumber(minutes, 59), readNumber(hours, 23)];
  const isDaily = days === "*" && weekdayField === "*";
  if (isDaily && hours === "*") {
    const step = MINUTE_STEPS.find((one) => minutes === `*/${one}`);
    if (step) return { every: "minutes", step };
    return minute === undefined ? undefined : { every: "hour", minute };
  }
  if (minute === undefined || hour === undefined) return undefined;
  const time = [hour, minute].map((part) => String(part).padStart(2, "0")).join(":");
  if (isDaily) return { every: "day", time };
  const weekdays = days === "*" && readWeekdays(weekdayField);
  if (weekdays) return { every: "week", time, weekdays };
  const day = weekdayField === "*" && (days === "L" ? days : readNumber(days, 31));
  return day ? { every: "month", time, day } : undefined;
}

export function writePlan(plan: Plan): string {
  if (plan.every === "minutes") return `*/${plan.step} * * * *`;
  if (plan.every === "hour") return `${plan.minute} * * * *`;
  const start = plan.time.split(":").map(Number).reverse().join(" ");
  if (plan.every === "day") return `${start} * * *`;
  if (plan.every === "month") return `${start} ${plan.day} * *`;
  const codes = WEEK_ORDER.filter((day) => plan.weekdays.includes(day)).map((day) => CODES[day]);
  return `${start} * * ${codes.join(",")}`;
}
