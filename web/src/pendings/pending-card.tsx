import "./pending-card.css";
import { useQuery } from "@tanstack/react-query";
import { CircleHelp, KeyRound, Lock, TriangleAlert } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { Link } from "wouter";
import { hasEnded, type RunStatus } from "../../../src/journal/events.ts";
import { apiQuery, path } from "../api.ts";
import { RunProgress } from "../obstacles/run-progress.tsx";
import { useMe } from "../session.ts";
import { SignInButton } from "../sign-ins/sign-in-button.tsx";
import { Button } from "../ui/buttons.tsx";
import { Badge, ErrorNote, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { Action } from "./action.tsx";
import { type Arguments, type Change, ChangeForm } from "./change-form.tsx";
import { type Choice, Choices } from "./choices.tsx";
import { Decided, describeDecision } from "./decided.tsx";
import { Exact } from "./exact.tsx";
import { Origin } from "./origin.tsx";
import { Expiry, Waited } from "./times.tsx";
import { focusNextCard, useOpenHeight } from "./use-card.ts";
import { type Known, useDecision } from "./use-decision.ts";
import type { Pending } from "./use-waiting.ts";
import { listWarnings, Warnings } from "./warnings.tsx";

const KINDS = {
  approval: { label: "Approval", tone: "accent", Icon: Lock },
  question: { label: "Question", tone: "neutral", Icon: CircleHelp },
  outcome_unknown: { label: "Unknown outcome", tone: "warning", Icon: TriangleAlert },
  sign_in: { label: "Sign-in", tone: "warning", Icon: KeyRound },
} as const;

interface PendingCardProps extends Known {
  /** Given in a view of its run, which shows the request and what becomes of the run itself. */
  status?: RunStatus;
}

export function describePending({ kind, member, tool, step, sign_in }: Pending): string {
  if (sign_in) return `${member} needs a sign-in for ${sign_in.slot}, to use ${tool}`;
  if (kind === "question") return `${member} asks`;
  if (kind === "outcome_unknown") return `Did ${member}'s call of ${tool} go through?`;
  return step === undefined ? `${member} wants to call ${tool}` : `The step ${step} needs approval`;
}

function labelAction({ kind, step }: Pending, isChanged: boolean, isOver: boolean): string {
  if (step !== undefined) return "What it is about";
  if (kind === "outcome_unknown") return "What was sent";
  if (isChanged) return isOver ? "What was approved" : "What will be sent, with your change";
  return isOver ? "What it asked to send" : "What will be sent";
}

/** Why it is asked, and of whom. */
function Terms({ pending, hasRunLink }: { pending: Pending; hasRunLink: boolean }): ReactNode {
  const { kind, rule, causes, deciders, path: members = [], run_id } = pending;
  const gates =
    causes?.flatMap(({ code, text }) => (code === "gate" ? text : [])) ??
    (kind !== "outcome_unknown" && rule ? [rule] : []);
  const who = deciders ? deciders.join(" or ") || "only the operator, at the command line" : "any approver or admin";
  return (
    <footer className="small muted terms">
      {gates.map((text) => (
        <p key={text}>
          Why it asks: <Exact>{text}</Exact>
        </p>
      ))}
      {kind !== "sign_in" && (pending.may_decide !== undefined || !pending.by) && <p>Who may decide: {who}</p>}
      {members[1] && <p>{members.join(" → ")}</p>}
      {hasRunLink && <Link href={path`/runs/${run_id}`}>Open the run</Link>}
    </footer>
  );
}

function NotYours({ pending: { why_not, deciders } }: { pending: Pending }): ReactNode {
  const { mayDecide, role } = useMe();
  if (!mayDecide)
    return <Note tone="neutral">You are signed in as a {role}. Only an approver or an admin can decide this.</Note>;
  return (
    <Note tone="neutral">
      You cannot decide this. {why_not} {deciders?.[0] && `It waits for ${deciders.join(" or ")}.`}
    </Note>
  );
}

export function PendingCard({ status, ...props }: PendingCardProps): ReactNode {
  const { pending } = props;
  const { decision, isOver, isLate, isSuccess, isBusy, error, choose } = useDecision(props);
  const { kind, question, run_id, expires_at, opened_at, origin, sign_in, may_decide, step } = pending;
  const { label, tone, Icon } = KINDS[kind];
  const me = useMe();
  const titleId = useId();
  const card = useRef<HTMLElement>(null);
  const { minHeight, isTall } = useOpenHeight(card, isOver);
  const [draft, setDraft] = useState<Arguments>();
  const [change, setChange] = useState<Change>();
  const isEditing = draft !== undefined && !change && !isOver;

  const needsStatus = !status && !isOver && kind === "outcome_unknown";
  const fetchedStatus = useQuery({ ...apiQuery("GET /runs/{id}", { id: run_id }), enabled: needsStatus }).data?.status;

  // A finger stays where it is, so only the keyboard is taken on to the next card.
  const isByKeyboard = useRef(false);
  const onChoose = (choice: Choice): void => {
    isByKeyboard.current = document.activeElement?.matches(":focus-visible") ?? false;
    choose(choice.verb === "approve" ? { ...choice, body: { arguments: change?.changes } } : choice);
  };
  const said = isSuccess && decision ? describeDecision(kind, decision, me.name) : undefined;
  useEffect(() => {
    if (said && isByKeyboard.current && focusNextCard(card.current as HTMLElement)) toast(said);
  }, [said]);

  const endEditing = (checked?: Change): void => {
    setChange(checked);
    if (!checked) setDraft(undefined);
    // What will be sent is read from the top again.
    card.current?.focus({ preventScroll: true });
    card.current?.scrollIntoView({ block: "start" });
  };
  const edit = (): void => {
    setDraft(draft ?? pending.arguments ?? {});
    setChange(undefined);
  };

  const changed = isOver ? decision?.arguments && decision : change?.sending;
  const warnings = listWarnings(pending, changed ?? pending);
  const hasAction = (kind !== "question" && !sign_in) || step !== undefined;
  return (
    <article className="card stack pending" aria-labelledby={titleId} ref={card} tabIndex={-1} style={{ minHeight }}>
      <header className="stack tight">
        <div className="row small muted">
          <Badge tone={tone}>
            <Icon /> {label}
          </Badge>
          {!status && <strong>{origin?.team}</strong>}
          {opened_at && !isOver && <Waited since={opened_at} />}
          {expires_at && !isOver && <Expiry at={expires_at} />}
        </div>
        <h2 id={titleId}>
          <Exact>{describePending(pending)}</Exact>
        </h2>
      </header>
      <Warnings warnings={warnings} />
      {!status && <Origin pending={pending} />}
      {question && <p className="question">{kind === "question" ? question : <Exact>{question}</Exact>}</p>}
      {hasAction && !isEditing && (
        <Action
          label={labelAction(pending, Boolean(changed), isOver)}
          sending={changed ?? pending}
          before={changed && pending.arguments}
        />
      )}
      <div className="stack tight decision" tabIndex={-1}>
        {isOver ? (
          <>
            {decision ? (
              <Decided kind={kind} decision={decision} isLate={isLate} />
            ) : (
              <Note tone="neutral">{isSuccess ? "Your decision is on record." : "This no longer waits."}</Note>
            )}
            {!status && <RunProgress id={run_id} />}
          </>
        ) : isEditing ? (
          <ChangeForm pending={pending} draft={draft} onDraft={setDraft} onDone={endEditing} />
        ) : !me.mayDecide || may_decide === false ? (
          <NotYours pending={pending} />
        ) : (
          <>
            <ErrorNote error={error} />
            {isTall && warnings.length > 0 && (
              <Note tone="warning">{warnings.map(({ headline }) => `${headline}.`).join(" ")}</Note>
            )}
            {(may_decide || pending.by === undefined) && (
              <Choices
                kind={kind}
                hasRunEnded={hasEnded(status ?? fetchedStatus ?? "waiting")}
                isBusy={isBusy}
                onChoose={onChoose}
                change={kind === "approval" && pending.input_schema && <Button label="Change" onClick={edit} />}
              >
                {sign_in && <SignInButton {...sign_in} className="primary" />}
              </Choices>
            )}
          </>
        )}
      </div>
      <Terms pending={pending} hasRunLink={!status} />
    </article>
  );
}
