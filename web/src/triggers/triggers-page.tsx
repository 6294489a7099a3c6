import "./triggers.css";
import { AlarmClock, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { path, useApi } from "../api.ts";
import { UnsavedDrafts } from "../editing/unsaved.tsx";
import { usd } from "../format.ts";
import { useMe } from "../session.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Outcome, TriggerState } from "./marks.tsx";
import { NewTrigger } from "./new-trigger.tsx";
import { formatOwnTime, formatRelative } from "./times.ts";
import { chooseIcon, describeCause, type Settings, type Trigger } from "./words.ts";

function Card({ trigger, isBlocked }: { trigger: Trigger; isBlocked: boolean }): ReactNode {
  const { name, description, run, state, next_at, timezone, last, used_today_usd, max_daily_usd } = trigger;
  const Icon = chooseIcon(trigger);
  const ownTime = next_at && timezone && formatOwnTime(next_at, timezone);
  return (
    <li className="card stack trigger-card">
      <header className="row">
        <Icon className="emblem" />
        <div className="grow">
          <h2>
            <Link className="cover-link" href={path`/triggers/${name}`}>
              {name}
            </Link>
          </h2>
          {run && <p className="small muted">{description ?? `Starts ${run}`}</p>}
        </div>
        <TriggerState trigger={trigger} isBlocked={isBlocked} />
      </header>
      <p className="grow">{describeCause(trigger)}.</p>
      <dl className="facts small">
        {state === "active" && next_at && (
          <>
            <dt className="muted">Next</dt>
            <dd>
              {formatRelative(next_at)}
              {ownTime && <span className="muted"> · {ownTime}</span>}
            </dd>
          </>
        )}
        <dt className="muted">Last</dt>
        <dd className="row">
          {last ? formatRelative(last.at) : "never"}
          {last && <Outcome firing={last} />}
        </dd>
        <dt className="muted">Today</dt>
        <dd>
          {usd(used_today_usd)} of {usd(max_daily_usd)}
        </dd>
      </dl>
    </li>
  );
}

export default function TriggersPage(): ReactNode {
  const { isAdmin } = useMe();
  const list = useApi("GET /triggers", {}, 5000);
  const [creating, setCreating] = useState<Settings>();
  const actions = (
    <>
      <ButtonLink label="Notifications" href="/notifications" />
      {isAdmin && list.data && (
        <Button icon={Plus} label="New trigger" className="primary" onClick={() => setCreating(list.data.settings)} />
      )}
    </>
  );
  return (
    <Page title="Triggers" about="What starts your teams while nobody is watching." actions={actions}>
      <UnsavedDrafts kind="trigger" />
      <Loaded query={list}>
        {({ triggers, blocked }) =>
          triggers.length > 0 ? (
            <ul className="cards plain" aria-label="Triggers">
              {triggers.map((trigger) => (
                <Card key={trigger.name} trigger={trigger} isBlocked={blocked.includes(trigger.name)} />
              ))}
            </ul>
          ) : (
            <Empty icon={AlarmClock} title="Nothing starts by itself yet">
              A trigger starts a team on a schedule, for each webhook from another service, or for each message in
              Slack.
            </Empty>
          )
        }
      </Loaded>
      {creating && <NewTrigger settings={creating} onClose={() => setCreating(undefined)} />}
    </Page>
  );
}
