import type { ReactNode } from "react";
import { Link } from "wouter";
import { path, refresh, useCatalog } from "../api.ts";
import { Copyable } from "../catalog/copyable.tsx";
import { usd } from "../format.ts";
import { KeyButton } from "../keys/key-button.tsx";
import { Problems } from "../ui/problems.tsx";
import { Badge, Note, renderCode } from "../ui/states.tsx";
import { NextTimes } from "./marks.tsx";
import { describeCause, explainCost, type TriggerDetails } from "./words.ts";

type Props = { trigger: TriggerDetails };

const LOOPBACK = /^https?:\/\/(localhost|127\.|\[::1\])/;

const reload = (): void => void refresh("/triggers");

function Webhook({ trigger: { name, base_url, webhook } }: Props): ReactNode {
  if (!webhook) return null;
  return (
    <>
      <Copyable label="The address to give the sender" text={base_url + path`/hooks/${name}`} />
      {LOOPBACK.test(base_url) && (
        <p className="small muted">It is local. A sender elsewhere needs this server's public address.</p>
      )}
      {webhook.secrets.map((secret) => (
        <div key={secret.name} className="row">
          <span className="grow">
            Secret <code>{secret.name}</code>{" "}
            <Badge tone={secret.set ? "good" : "bad"}>{secret.set ? "Set" : "Missing"}</Badge>
          </span>
          <KeyButton name={secret.name} label={secret.set ? "Replace" : "Set"} onSaved={reload} />
        </div>
      ))}
      {!webhook.ready && (
        <Note tone="warning">
          {webhook.secrets.some(({ set }) => set)
            ? "Every delivery is refused, since the secret must be whsec_ and then base64."
            : "Every delivery is refused until you store the secret that the sender signs with."}
        </Note>
      )}
    </>
  );
}

function Cost({ trigger: { most_cost_per_day: most, max_daily_usd, used_today_usd } }: Props): ReactNode {
  return (
    <>
      <dt className="muted">Spent today</dt>
      <dd>
        {usd(used_today_usd)} of its quota of {usd(max_daily_usd)}
      </dd>
      {most && <dt className="muted">Worst cost a day</dt>}
      {most && (
        <dd>
          {most.usd === null ? "No bound" : usd(most.usd)}
          <p className="small muted">{explainCost(most)}</p>
        </dd>
      )}
    </>
  );
}

/** All that keeps it from starting runs, each with the way to mend it. */
export function Obstacles({ trigger }: Props): ReactNode {
  const { paused_by, problems, obstacles, missing_keys } = trigger;
  return (
    <>
      <Problems problems={problems} />
      {paused_by && (
        <Note tone="warning">Paused by {paused_by}. What comes meanwhile is skipped, and is not made up for.</Note>
      )}
      {missing_keys.length > 0 && (
        <Note tone="bad">
          It can start no run without {missing_keys.join(", ")}. <Link href="/keys">Go to the keys</Link>
        </Note>
      )}
      {obstacles.map((text) => (
        <Note key={text} tone="bad">
          {renderCode(text)}
        </Note>
      ))}
    </>
  );
}

export function Facts({ trigger }: Props): ReactNode {
  const { name, run, next, timezone, paused_by, file } = trigger;
  const isAgent = useCatalog().data?.agents.some(({ slug }) => slug === run);
  if (!run) return null;
  return (
    <div className="columns">
      <section className="card stack">
        <h2>When</h2>
        <p>{describeCause(trigger)}.</p>
        {timezone && !paused_by && <NextTimes times={next} zone={timezone} />}
        <Webhook trigger={trigger} />
      </section>
      <section className="card stack">
        <h2>What</h2>
        <dl className="facts trigger-facts">
          <dt className="muted">Starts</dt>
          <dd>
            <Link href={isAgent ? path`/agents/${run}` : path`/departments/${run}`}>{run}</Link> ·{" "}
            <Link href={path`/runs?caller=${`trigger:${name}`}`}>See this trigger's runs</Link>
          </dd>
          <Cost trigger={trigger} />
          <dt className="muted">File</dt>
          <dd className="mono">{file}</dd>
        </dl>
      </section>
    </div>
  );
}
