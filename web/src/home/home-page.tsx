import "./home.css";
import { useQuery } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, Hand, type LucideIcon, Rocket } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { Redirect } from "wouter";
import { apiQuery } from "../api.ts";
import { KeyDialog } from "../keys/key-dialog.tsx";
import { useMe } from "../session.ts";
import { formatRelative } from "../triggers/times.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { closeToHeading } from "../ui/close-to.ts";
import { Page } from "../ui/page.tsx";
import { ErrorNote, Loaded, type Tone } from "../ui/states.tsx";
import { Panel } from "./parts.tsx";
import { listRepairs } from "./repairs.tsx";
import { isNearCap, SpendingPanel } from "./spending.tsx";
import { TriggersPanel } from "./triggers.tsx";
import { TroublesPanel } from "./troubles.tsx";
import { WaitingPanel } from "./waiting.tsx";
import { countOf, type Overview } from "./words.ts";

const sumCounts = (groups: { count: number }[]): number => groups.reduce((sum, { count }) => sum + count, 0);

interface VerdictProps {
  icon: LucideIcon;
  tone: Tone;
  title: string;
  about: string;
  children?: ReactNode;
}

function Verdict({ icon: Icon, tone, title, about, children }: VerdictProps): ReactNode {
  return (
    <div className="row home-verdict" data-tone={tone}>
      <Icon />
      <div className="grow">
        <h2>{title}</h2>
        <p>{about}</p>
      </div>
      {children}
    </div>
  );
}

/** The whole view in two lines. */
function Summary({ overview, repairs }: { overview: Overview; repairs: number }): ReactNode {
  const { has_agent, has_model, last_run_at, waiting, troubles, spending } = overview;
  if (!has_agent || !has_model) {
    const about = has_agent ? "No model is ready, so no run can start." : "It has no agent that can work.";
    return (
      <Verdict icon={Rocket} tone="accent" title="This project is not set up" about={about}>
        <ButtonLink href="/start" label="Set it up" className="primary" />
      </Verdict>
    );
  }
  const mine = sumCounts(waiting.filter(({ is_mine }) => is_mine));
  const wrong = sumCounts(troubles.groups.filter(({ needs_attention }) => needs_attention));
  const caps = [spending, ...spending.quotas].filter(isNearCap).length;
  const faults = [
    repairs > 0 && `${countOf(repairs, "thing needs", "things need")} mending.`,
    wrong > 0 && `${countOf(wrong, "run")} went wrong.`,
    caps > 0 && `${countOf(caps, "spending cap is", "spending caps are")} reached or near.`,
  ].filter(Boolean);
  const waits = countOf(mine, "decision waits", "decisions wait");
  if (faults.length > 0) {
    const about = [...(mine > 0 ? [`${waits} for you.`] : []), ...faults].join(" ");
    return <Verdict icon={CircleAlert} tone="warning" title="Something needs attention" about={about} />;
  }
  if (mine > 0) return <Verdict icon={Hand} tone="accent" title={`${waits} for you`} about="All else is well." />;
  const last = last_run_at ? `The last run started ${formatRelative(last_run_at)}.` : "Nothing has run yet.";
  return (
    <Verdict icon={CircleCheck} tone="good" title="All is well" about={`Nothing waits for you. ${last}`}>
      {!last_run_at && <ButtonLink href="/start" label="Make a first run" />}
    </Verdict>
  );
}

function Home({ overview, setKey }: { overview: Overview; setKey?(name: string): void }): ReactNode {
  const { has_agent, has_model, last_run_at, files, waiting, troubles, spending, triggers } = overview;
  // A project with a past, or with files to mend, has more to show than its first steps.
  if (!(has_agent && has_model) && !last_run_at && files.length === 0) return <Redirect to="/start" replace />;
  const repairs = listRepairs(overview, setKey);
  const isQuiet = waiting.length + repairs.length + troubles.groups.length === 0;
  return (
    <>
      <Summary overview={overview} repairs={repairs.length} />
      <div className={isQuiet ? "home quiet" : "home"}>
        {!isQuiet && (
          <div className="stack">
            <WaitingPanel title="Waiting for you" groups={waiting.filter(({ is_mine }) => is_mine)} />
            {repairs.length > 0 && (
              <Panel title="To mend">
                <ul className="plain">{repairs}</ul>
              </Panel>
            )}
            <TroublesPanel {...troubles} />
            <WaitingPanel title="Waiting for others" groups={waiting.filter(({ is_mine }) => !is_mine)} />
          </div>
        )}
        <div className="stack">
          <SpendingPanel spending={spending} />
          <TriggersPanel {...triggers} />
        </div>
      </div>
    </>
  );
}

export default function HomePage(): ReactNode {
  // What was true on an earlier visit is never shown: it might say that all is well, or lead to the first steps again.
  const query = useQuery({ ...apiQuery("GET /overview", {}), refetchInterval: 5000, gcTime: 0 });
  const { isAdmin } = useMe();
  // A key's item goes as soon as it is stored, and its dialog may have more to say.
  const [key, setKey] = useState<string>();
  const saved = useRef(false);
  const close = (): void => {
    if (saved.current) closeToHeading(() => setKey(undefined));
    else setKey(undefined);
    saved.current = false;
  };
  return (
    <Page title="Home">
      {query.error && query.data ? (
        <ErrorNote error={query.error} retry={query.refetch} />
      ) : (
        <Loaded query={query}>
          {(overview) => <Home overview={overview} setKey={isAdmin ? setKey : undefined} />}
        </Loaded>
      )}
      {key && <KeyDialog name={key} onSaved={() => (saved.current = true)} onClose={close} />}
    </Page>
  );
}
