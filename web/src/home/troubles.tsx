import { CircleAlert, OctagonPause, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { formatQuery, path } from "../api.ts";
import { formatRelative } from "../triggers/times.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { Item, Panel } from "./parts.tsx";
import { countOf, describeTrouble, isAboutKey, type Overview, type Trouble, trimAdvice } from "./words.ts";

const ICONS = { failed: CircleAlert, stopped: OctagonPause, degraded: TriangleAlert };

function Group({ trouble }: { trouble: Trouble }): ReactNode {
  const { name, status, count, last_at, run_id, needs_attention } = trouble;
  const runs = `${countOf(count, `${status} run`)} of ${name}`;
  const all = `/runs?${formatQuery({ name, status, since: trouble.first_started_at })}`;
  const tone = !needs_attention ? "neutral" : status === "failed" ? "bad" : "warning";
  const about = (
    <>
      {count > 1 ? <Link href={all}>{runs}</Link> : runs} · {count > 1 && "the last "}
      {formatRelative(last_at)}
    </>
  );
  return (
    <Item
      icon={ICONS[status]}
      tone={tone}
      title={describeTrouble(trouble)}
      about={about}
      quote={trimAdvice(trouble.message)}
    >
      {isAboutKey(trouble) && <ButtonLink href="/keys" label="Check the keys" />}
      <ButtonLink href={path`/runs/${run_id}`} label={count > 1 ? "Open the last" : "Open the run"} />
    </Item>
  );
}

const listGroups = (groups: Trouble[]): ReactNode => (
  <ul className="plain">
    {groups.map((trouble) => (
      <Group key={trouble.run_id} trouble={trouble} />
    ))}
  </ul>
);

export function TroublesPanel({ groups, other_runs }: Overview["troubles"]): ReactNode {
  if (groups.length === 0) return null;
  const open = groups.filter(({ needs_attention }) => needs_attention);
  const past = groups.filter(({ needs_attention }) => !needs_attention);
  const pastRuns = past.reduce((sum, { count }) => sum + count, 0);
  return (
    <Panel title={open.length > 0 ? "What went wrong" : "Earlier this week"} aside={<Link href="/runs">All runs</Link>}>
      {open.length > 0 && listGroups(open)}
      {past.length > 0 && (
        <details>
          <summary>{countOf(pastRuns, "run")} that a person declined, or from before the team last did well</summary>
          {listGroups(past)}
        </details>
      )}
      {other_runs > 0 && <p className="small muted">{countOf(other_runs, "older run")} went wrong in other ways.</p>}
    </Panel>
  );
}
