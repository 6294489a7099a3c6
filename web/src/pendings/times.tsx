import { Clock } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { formatMoment, plural } from "../format.ts";
import { Badge } from "../ui/states.tsx";

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

function formatSpan(secs: number): string {
  const [unit, size] = UNITS.find(([, length]) => secs >= 2 * length) ?? ["second", 1];
  return plural(Math.floor(secs / size), unit);
}

export function Waited({ since }: { since: string }): ReactNode {
  const secs = (useNow() - Date.parse(since)) / 1000;
  return (
    <time dateTime={since} title={formatMoment(since)}>
      {secs < 120 ? "Just asked" : `Waiting for ${formatSpan(secs)}`}
    </time>
  );
}

/** It only informs. The server's clock decides, since this one may be wrong. */
export function Expiry({ at }: { at: string }): ReactNode {
  const secs = Math.ceil((Date.parse(at) - useNow()) / 1000);
  return (
    <Badge tone={secs < 300 ? "warning" : "neutral"}>
      <Clock />
      <time dateTime={at} title={formatMoment(at)}>
        {secs > 0 ? `Expires in ${formatSpan(secs)}` : "Expired"}
      </time>
    </Badge>
  );
}
