import { Pause } from "lucide-react";
import type { ReactNode } from "react";
import { getStanding, Status } from "../runs/status.tsx";
import { Badge, type Tone } from "../ui/states.tsx";
import { formatInZone, formatOwnTime, formatRelative } from "./times.ts";
import type { Firing, Trigger } from "./words.ts";

const OUTCOMES: Record<Firing["outcome"], [label: string, tone: Tone]> = {
  started: ["Started", "neutral"],
  queued: ["Queued", "accent"],
  ignored: ["Ignored", "neutral"],
  skipped: ["Skipped", "warning"],
  refused: ["Refused", "bad"],
};

export const OUTCOME_OPTIONS = Object.entries(OUTCOMES).map(([outcome, [label]]) => [outcome, label] as const);

/** One that cannot start a run never looks on. */
export function TriggerState({ trigger, isBlocked }: { trigger: Trigger; isBlocked: boolean }): ReactNode {
  const { state, webhook, used_today_usd: used, max_daily_usd: quota } = trigger;
  if (state === "broken") return <Badge tone="bad">Has errors</Badge>;
  if (state === "paused") {
    return (
      <Badge tone="warning">
        <Pause /> Paused
      </Badge>
    );
  }
  if (webhook && !webhook.ready) return <Badge tone="bad">Needs its secret</Badge>;
  if (isBlocked) return <Badge tone="bad">Cannot start</Badge>;
  return used > 0 && used >= quota ? <Badge tone="warning">Quota spent</Badge> : <Badge tone="good">On</Badge>;
}

/** How its run stands, or else what became of it. */
export function Outcome({ firing: { run, outcome } }: { firing: Firing }): ReactNode {
  const [label, tone] = OUTCOMES[outcome];
  return run ? <Status standing={getStanding(run)} /> : <Badge tone={tone}>{label}</Badge>;
}

export function NextTimes({ times, zone }: { times: (string | number)[]; zone: string }): ReactNode {
  return (
    <ol className="plain next-times" aria-label="Next times">
      {times.map((at) => (
        <li key={at}>
          <span>{formatInZone(at, zone)}</span>
          <span className="small muted">
            {[formatRelative(at), formatOwnTime(at, zone)].filter(Boolean).join(" · ")}
          </span>
        </li>
      ))}
    </ol>
  );
}
