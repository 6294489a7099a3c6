import type { ReactNode } from "react";
import { Link } from "wouter";
import { formatQuery, path } from "../api.ts";
import { usd } from "../format.ts";
import { describeCaller } from "../runs/owner.ts";
import { useMe } from "../session.ts";
import { Badge } from "../ui/states.tsx";
import { CapButton } from "./cap-button.tsx";
import { Panel } from "./parts.tsx";
import { countOf, type Overview } from "./words.ts";

type Spending = Overview["spending"];
type Pool = Pick<Spending, "used_usd" | "assumed_usd" | "max_daily_usd">;

/** The share at which `notify` also tells of a budget. */
const NEARLY_SPENT = 0.8;

const getShare = ({ used_usd, max_daily_usd: cap }: Pool): number => (cap === null ? 0 : cap > 0 ? used_usd / cap : 1);

export const isNearCap = (pool: Pool): boolean => getShare(pool) >= NEARLY_SPENT;

/** The figures are beside it in words, so it is only a picture. The assumed part is paler. */
function Bar({ pool }: { pool: Pool }): ReactNode {
  const share = getShare(pool);
  const width = Math.min(share, 1) * 100;
  const known = pool.used_usd > 0 ? width * Math.max(1 - pool.assumed_usd / pool.used_usd, 0) : width;
  return (
    <svg
      className="home-bar"
      aria-hidden="true"
      data-tone={share >= 1 ? "bad" : isNearCap(pool) ? "warning" : "accent"}
    >
      <rect width={`${width}%`} height="100%" opacity={0.4} />
      <rect width={`${known}%`} height="100%" />
    </svg>
  );
}

function Mark({ pool }: { pool: Pool }): ReactNode {
  if (getShare(pool) >= 1) return <Badge tone="bad">Spent</Badge>;
  return isNearCap(pool) && <Badge tone="warning">Nearly spent</Badge>;
}

function Assumed({ pool }: { pool: Pool }): ReactNode {
  return pool.assumed_usd > 0 && <p className="small muted">{usd(pool.assumed_usd)} of it is only assumed.</p>;
}

function Quota({ quota }: { quota: Spending["quotas"][number] }): ReactNode {
  const { caller, used_usd, max_daily_usd, target } = quota;
  const [, trigger] = /^trigger:(.+)/.exec(caller) ?? [];
  const settings = trigger ? path`/triggers/${trigger}` : target && `/${target.kind}s${path`/${target.name}/a2a`}`;
  const { isAdmin } = useMe();
  return (
    <li className="stack tight">
      <div className="row">
        <Link className="grow clipped" href={`/usage?${formatQuery({ period: "today", caller })}`}>
          {describeCaller(caller)}
        </Link>
        <span className="number muted">
          {usd(used_usd)} of {usd(max_daily_usd)}
        </span>
      </div>
      <Bar pool={quota} />
      <Assumed pool={quota} />
      {isNearCap(quota) && (
        <p className="row small">
          <Mark pool={quota} />
          {isAdmin && settings && <Link href={settings}>Change its quota</Link>}
        </p>
      )}
    </li>
  );
}

export function SpendingPanel({ spending }: { spending: Spending }): ReactNode {
  const { used_usd, max_daily_usd: cap, quotas, other_quotas } = spending;
  const { isAdmin } = useMe();
  return (
    <Panel title="Spent today" aside={<Link href="/usage?period=today">See on what</Link>}>
      <div className="stack tight">
        <p className="row home-total">
          <strong>{usd(used_usd)}</strong>
          <span className="grow muted">{cap === null ? "with no daily cap" : `of ${usd(cap)}`}</span>
          <Mark pool={spending} />
        </p>
        {cap !== null && <Bar pool={spending} />}
        <Assumed pool={spending} />
        {isNearCap(spending) && <p className="small muted">It starts again at midnight UTC.</p>}
        {isAdmin && <CapButton cap={cap} />}
      </div>
      {quotas.length > 0 && (
        <ul className="plain stack home-quotas" aria-label="Quotas">
          {quotas.map((quota) => (
            <Quota key={quota.caller} quota={quota} />
          ))}
        </ul>
      )}
      {other_quotas > 0 && (
        <Link className="small" href="/usage?period=today&by=caller">
          {countOf(other_quotas, "other caller")}
        </Link>
      )}
    </Panel>
  );
}
