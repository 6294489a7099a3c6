import type { ReactNode } from "react";
import { Link } from "wouter";
import { path } from "../api.ts";
import { describeSchedule, formatRelative } from "../triggers/times.ts";
import { Badge } from "../ui/states.tsx";
import { Panel } from "./parts.tsx";
import { countOf, type Overview } from "./words.ts";

const MAX_PAUSED = 5;

function Line({ name, about, children }: { name: string; about: string; children: ReactNode }): ReactNode {
  return (
    <li>
      <div className="row">
        <Link className="grow clipped" href={path`/triggers/${name}`}>
          {name}
        </Link>
        {children}
      </div>
      <p className="small muted">{about}</p>
    </li>
  );
}

export function TriggersPanel({ count, next, paused }: Overview["triggers"]): ReactNode {
  const morePaused = paused.length - MAX_PAUSED;
  return (
    <Panel title="Next triggers" aside={<Link href="/triggers">{count > 0 ? "All triggers" : "About triggers"}</Link>}>
      {next.length === 0 && (
        <p className="muted">{count > 0 ? "Nothing is scheduled." : "Nothing starts by itself yet."}</p>
      )}
      {next.length + paused.length > 0 && (
        <ul className="plain stack">
          {next.map(({ name, on, timezone, next_at }) => (
            <Line key={name} name={name} about={describeSchedule(on, timezone)}>
              <time dateTime={next_at}>{formatRelative(next_at)}</time>
            </Line>
          ))}
          {paused.slice(0, MAX_PAUSED).map(({ name, by }) => (
            <Line key={name} name={name} about={`By ${by}`}>
              <Badge tone="warning">Paused</Badge>
            </Line>
          ))}
        </ul>
      )}
      {morePaused > 0 && <p className="small muted">{countOf(morePaused, "other is", "others are")} paused too.</p>}
    </Panel>
  );
}
