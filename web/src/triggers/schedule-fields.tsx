import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { parseSchedule } from "../../../src/definitions/schedule.ts";
import type { TriggerDefinition } from "../../../src/definitions/schemas/trigger.ts";
import type { Draft } from "../editing/use-draft.ts";
import { asError, Check, ProblemLines, Select, TextField } from "../ui/fields.tsx";
import { NextTimes } from "./marks.tsx";
import { MINUTE_STEPS, type Plan, readPlan, WEEK_ORDER, WEEKDAYS, writePlan } from "./plan.ts";
import { describeSchedule, nameMonthDay, nameZone } from "./times.ts";
import { listOptions, type Settings } from "./words.ts";

const REPEATS = {
  minutes: "Every few minutes",
  hour: "Every hour",
  day: "Every day",
  week: "Every week",
  month: "Every month",
  cron: "Other, in cron",
};

const count = (length: number, from: number): number[] => Array.from({ length }, (_, at) => at + from);

const MONTH_DAYS = [...count(31, 1), "L" as const].map((day) => [String(day), `The ${nameMonthDay(day)}`] as const);

/** The city comes first, so that typing its name finds it. */
const ZONES = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])]
  .map((zone) => [zone, zone.replace(/^(\w+)\/(?:.*\/)?(.+)$/, "$2 ($1)").replaceAll("_", " ")] as const)
  .sort(([, one], [, other]) => one.localeCompare(other));

function changeRepeat(every: Plan["every"], before: Plan | undefined): Plan {
  const time = before && "time" in before ? before.time : "08:00";
  if (every === "minutes") return { every, step: 15 };
  if (every === "hour") return { every, minute: 0 };
  if (every === "week") return { every, time, weekdays: [1] };
  return every === "month" ? { every, time, day: 1 } : { every, time };
}

function findGap(plan: Plan): string | undefined {
  if ("time" in plan && !plan.time) return "Give a time.";
  return "weekdays" in plan && plan.weekdays.length === 0 ? "Choose at least one day." : undefined;
}

function PlanFields({ plan, onChange }: { plan: Plan; onChange(plan: Plan): void }): ReactNode {
  return (
    <>
      {plan.every === "minutes" && (
        <Select
          label="Minutes apart"
          value={String(plan.step)}
          options={MINUTE_STEPS.map(String)}
          onChange={(step) => onChange({ ...plan, step: Number(step) })}
        />
      )}
      {plan.every === "hour" && (
        <Select
          label="Minutes past the hour"
          value={String(plan.minute)}
          options={count(60, 0).map(String)}
          onChange={(minute) => onChange({ ...plan, minute: Number(minute) })}
        />
      )}
      {plan.every === "month" && (
        <Select
          label="Day"
          value={String(plan.day)}
          options={MONTH_DAYS}
          onChange={(day) => onChange({ ...plan, day: day === "L" ? day : Number(day) })}
        />
      )}
      {"time" in plan && (
        <TextField label="At" type="time" value={plan.time} onChange={(time = "") => onChange({ ...plan, time })} />
      )}
    </>
  );
}

function Weekdays({ days, onChange }: { days: number[]; onChange(days: number[]): void }): ReactNode {
  return (
    <fieldset className="row weekdays">
      <legend>Days</legend>
      {WEEK_ORDER.map((day) => (
        <Check
          key={day}
          label={WEEKDAYS[day]?.slice(0, 3)}
          checked={days.includes(day)}
          onChange={(isOn) => onChange(WEEK_ORDER.filter((one) => (one === day ? isOn : days.includes(one))))}
        />
      ))}
    </fieldset>
  );
}

/** The times come from the code that the server fires by. */
function Preview({ cron, zone }: { cron: string; zone: string }): ReactNode {
  const { data } = useQuery({
    queryKey: ["schedule", cron, zone],
    async queryFn() {
      const schedule = await parseSchedule(cron, zone);
      return { cron, zone, times: schedule.listFirst(Date.now() + 1, Number.POSITIVE_INFINITY, 3) };
    },
    placeholderData: keepPreviousData,
    refetchInterval: 30_000,
  });
  return (
    <div className="stack tight outlined schedule-preview">
      <p role="status">
        {data?.times.length ? <strong>{describeSchedule(data.cron, data.zone)}.</strong> : "This gives no times yet."}
      </p>
      {data && data.times.length > 0 && <NextTimes times={data.times} zone={data.zone} />}
    </div>
  );
}

export function ScheduleFields({
  draft,
  settings,
}: {
  draft: Draft<TriggerDefinition>;
  settings: Settings;
}): ReactNode {
  const schedule = draft.bind<string>("schedule");
  const timezone = draft.bind<string>("timezone");
  const cron = String(schedule.value ?? "");
  // What was chosen stays in view for as long as the schedule is the one that it gave, also while it is incomplete.
  const [chosen, setChosen] = useState<{ cron: string; plan?: Plan }>();
  const plan = chosen?.cron === cron ? chosen.plan : readPlan(cron);
  const choose = (next: Plan | undefined, text = next ? writePlan(next) : cron): void => {
    setChosen({ cron: text, plan: next });
    schedule.onChange(text);
  };
  const gap = plan && findGap(plan);
  return (
    <>
      <div className="trigger-fields">
        <Select
          label="Repeats"
          value={plan?.every ?? "cron"}
          options={listOptions(REPEATS)}
          onChange={(every = "cron") => choose(every === "cron" ? undefined : changeRepeat(every, plan))}
        />
        {plan && <PlanFields plan={plan} onChange={choose} />}
        <Select
          label="Time zone"
          options={[["", `The project's (${nameZone(settings.timezone)})`], ...ZONES]}
          {...timezone}
        />
      </div>
      {plan?.every === "week" && (
        <Weekdays days={plan.weekdays} onChange={(weekdays) => choose({ ...plan, weekdays })} />
      )}
      {plan ? (
        <ProblemLines problems={gap ? asError(gap) : schedule.problems} />
      ) : (
        <TextField
          label="Cron"
          className="mono"
          spellCheck={false}
          hint="Minute, hour, day, month and weekday. 0 9-17 * * MON-FRI is every hour of the working day."
          {...schedule}
          onChange={(text = "") => choose(undefined, text)}
        />
      )}
      <Preview cron={cron} zone={timezone.value ?? settings.timezone} />
      <div className="trigger-fields">
        <Select
          label="If the last run has not ended"
          options={[
            [draft.value.overlap === "skip" ? "skip" : "", "Skip this one"],
            ["queue", "Wait for it"],
            ["allow", "Start anyway"],
          ]}
          {...draft.bind<string>("overlap")}
        />
        <Select
          label="After the server was off"
          options={[
            [draft.value.catch_up === "latest" ? "latest" : "", "Run the last one missed"],
            ["all", "Run all that were missed"],
            ["none", "Run none of them"],
          ]}
          {...draft.bind<string>("catch_up")}
        />
      </div>
    </>
  );
}
