import { Clock } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { plural } from "../format.ts";
import { Badge } from "../ui/states.tsx";

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

/** It only informs. The server's clock decides, since this one may be wrong. */
export function Expiry({ at }: { at: string }): ReactNode {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const secs = Math.ceil((Date.parse(at) - now) / 1000);
  const [unit, size] = UNITS.find(([, length]) => secs >= 2 * length) ?? ["second", 1];
  return (
    <Badge tone={secs < 300 ? "warning" : "neutral"}>
      <Clock />
      <time dateTime={at} title={new Date(at).toLocaleString()}>
        {secs > 0 ? `Expires in ${plural(Math.floor(secs / size), unit)}` : "Expired"}
      </time>
    </Badge>
  );
}
