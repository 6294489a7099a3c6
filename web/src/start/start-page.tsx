import { Check } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { queries, useApi } from "../api.ts";
import { useMe } from "../session.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded, Note } from "../ui/states.tsx";
import { type CheckOutcome, CheckStep } from "./check-step.tsx";
import { ModelStep } from "./model-step.tsx";
import type { FirstSteps } from "./providers.ts";
import { TeamStep } from "./team-step.tsx";
import { TryStep } from "./try-step.tsx";
import "./start.css";

interface StepProps {
  place: number;
  current: number;
  title: string;
  /** What came of it, once it is done. */
  outcome?: string | null | false;
  action?: ReactNode;
  children: ReactNode;
}

/** Only the current step is open, and it takes the focus when it opens. */
function Step({ place, current, title, outcome, action, children }: StepProps): ReactNode {
  const isCurrent = place === current;
  const isDone = Boolean(outcome) && !isCurrent;
  const heading = useRef<HTMLHeadingElement>(null);
  const wasCurrent = useRef(isCurrent);
  useEffect(() => {
    if (isCurrent && !wasCurrent.current) heading.current?.focus();
    wasCurrent.current = isCurrent;
  }, [isCurrent]);
  return (
    <li className={isDone ? "card stack done" : "card stack"} aria-current={isCurrent ? "step" : undefined}>
      <header className="row">
        <span className="place" data-tone={isDone ? "good" : isCurrent ? "accent" : "neutral"} aria-hidden>
          {isDone ? <Check /> : place}
        </span>
        <div className="grow">
          <h2 ref={heading} tabIndex={-1}>
            {title}
          </h2>
          {isDone && <p className="small muted">{outcome}</p>}
        </div>
        {!isCurrent && action}
      </header>
      {isCurrent && children}
    </li>
  );
}

const CHECK_OUTCOMES = {
  passed: "The model works.",
  warned: "The model answers, but the check had warnings.",
  skipped: undefined,
};

function Steps({ steps }: { steps: FirstSteps }): ReactNode {
  const { model, team, may_choose_model } = steps;
  const listing = useApi("GET /models", {});
  const [reopened, setReopened] = useState<number>();
  const [check, setCheck] = useState<CheckOutcome>();
  const listed = listing.data?.models.find((one) => one.model === model);
  const lacksKey = listed?.checks.key?.verdict === "missing";
  const isPastCheck = check !== undefined || (team !== null && !lacksKey);
  const current = reopened ?? (!model ? 1 : !isPastCheck ? 2 : !team ? 3 : 4);
  const reload = (): Promise<void> => queries.invalidateQueries();
  const renderOpener = (label: string, place: number): ReactNode => (
    <Button label={label} onClick={() => setReopened(place)} />
  );
  async function goToCheck(): Promise<void> {
    setReopened(1);
    await reload();
    setCheck(undefined);
    setReopened(2);
  }
  function leaveCheck(outcome: CheckOutcome): void {
    setCheck(outcome);
    setReopened(undefined);
  }
  return (
    <ol className="plain stack first-steps">
      <Step
        place={1}
        current={current}
        title="Add a model's key"
        outcome={model && (may_choose_model ? model : `${model}. To use another, choose it for each agent.`)}
        action={may_choose_model && renderOpener("Change", 1)}
      >
        {may_choose_model ? (
          <ModelStep steps={steps} onDone={goToCheck} onCancel={model ? () => setReopened(undefined) : undefined} />
        ) : (
          <Note tone="warning" action={<ButtonLink label="Go to Keys" href="/keys" />}>
            The settings of this project are changed only in its folder. A provider's key is enough to give it a model.
          </Note>
        )}
      </Step>
      <Step
        place={2}
        current={current}
        title="Check it"
        outcome={check && CHECK_OUTCOMES[check]}
        action={model && check !== "passed" && renderOpener("Check", 2)}
      >
        <Loaded query={listing}>{() => <CheckStep listed={listed} onDone={leaveCheck} />}</Loaded>
      </Step>
      <Step place={3} current={current} title="Create a first team" outcome={team}>
        <TeamStep onDone={reload} />
      </Step>
      <Step place={4} current={current} title="Try it">
        {team && <TryStep team={team} />}
      </Step>
    </ol>
  );
}

export default function StartPage(): ReactNode {
  const { isAdmin } = useMe();
  const steps = useApi("GET /start", {});
  return (
    <Page
      title="First steps"
      about="From a model's key to a first run. Each step is saved, so you can leave and come back."
    >
      {isAdmin ? (
        <Loaded query={steps}>{(data) => <Steps steps={data} />}</Loaded>
      ) : (
        <Note tone="neutral">Only an admin can set the project up.</Note>
      )}
    </Page>
  );
}
