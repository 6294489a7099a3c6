import "./pending-card.css";
import { useMutation } from "@tanstack/react-query";
import { CircleHelp, Lock, TriangleAlert } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { Link } from "wouter";
import type { Pending } from "../../../src/journal/events.ts";
import { ApiError, api, path, refresh } from "../api.ts";
import { useMe } from "../shell/session.tsx";
import { Badge, ErrorNote, Note } from "../ui/states.tsx";
import { type Choice, Choices } from "./choices.tsx";
import { Exact } from "./exact.tsx";
import { Expiry } from "./expiry.tsx";
import { Request } from "./request.tsx";

const KINDS = {
  approval: { label: "Approval", tone: "accent", Icon: Lock },
  question: { label: "Question", tone: "neutral", Icon: CircleHelp },
  outcome_unknown: { label: "Unknown outcome", tone: "warning", Icon: TriangleAlert },
} as const;

interface PendingCardProps {
  pending: Pending;
  hasRunLink?: boolean;
  /** The server no longer lists it. */
  isGone?: boolean;
  /** Called when it has stopped waiting, also if somebody else was first. */
  onDecided?(): void;
}

function titleOf({ kind, member, tool, step }: Pending): string {
  if (kind === "question") return `${member} asks`;
  if (kind === "outcome_unknown") return `Did ${member}'s call of ${tool} go through?`;
  return step === undefined ? `${member} wants to call ${tool}` : `The step ${step} needs approval`;
}

function whyGone({ expires_at }: Pending): string {
  return expires_at && Date.parse(expires_at) <= Date.now()
    ? "This no longer waits: its time ran out, unless someone decided it first."
    : "Someone else decided this meanwhile, or its task has ended.";
}

const isConflict = (error: Error | null): error is ApiError => error instanceof ApiError && error.status === 409;

export function PendingCard({ pending, hasRunLink, isGone, onDecided }: PendingCardProps): ReactNode {
  const { id, kind, question, rule, run_id, expires_at } = pending;
  const { label, tone, Icon } = KINDS[kind];
  const { mayDecide, role } = useMe();
  const titleId = useId();
  const deciding = useMutation({
    mutationFn: ({ verb, body }: Choice) => api("POST", path`/pendings/${id}/${verb}`, body),
    onSettled(_run, error) {
      if (error && !isConflict(error)) return;
      refresh("/pendings", "/runs");
      onDecided?.();
    },
  });
  const { error, isSuccess, isPending, variables } = deciding;
  const isOver = isSuccess || isConflict(error) || (isGone === true && !isPending);

  // The button that was pressed is gone, so the keyboard goes on from what took its place.
  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (isSuccess || error) outcome.current?.focus({ preventScroll: true });
  }, [isSuccess, error]);

  return (
    <article className="card stack pending" aria-labelledby={titleId}>
      <header className="stack tight">
        <div className="row">
          <Badge tone={tone}>
            <Icon /> {label}
          </Badge>
          {expires_at && !isOver && <Expiry at={expires_at} />}
          {hasRunLink && <Link href={path`/runs/${run_id}`}>Open the run</Link>}
        </div>
        <h2 id={titleId}>
          <Exact>{titleOf(pending)}</Exact>
        </h2>
        {pending.path.length > 1 && <p className="small muted">{pending.path.join(" → ")}</p>}
      </header>
      {question && <p className="question">{kind === "question" ? question : <Exact>{question}</Exact>}</p>}
      {(kind !== "question" || pending.step !== undefined) && <Request pending={pending} />}
      {rule && <p className="small muted">{kind === "approval" ? `Rule: ${rule}` : rule}</p>}
      <div className="stack tight decision" ref={outcome} tabIndex={-1}>
        {isSuccess ? (
          <Note tone="good">{variables.said}</Note>
        ) : isConflict(error) ? (
          <Note tone="warning">Your decision came too late. {error.message.split("\n")[0]?.replace(id, "This")}</Note>
        ) : isOver ? (
          <Note tone="neutral">{whyGone(pending)}</Note>
        ) : mayDecide ? (
          <>
            <ErrorNote error={error} />
            <Choices kind={kind} isBusy={isPending} onChoose={deciding.mutate} />
          </>
        ) : (
          <Note tone="neutral">You are signed in as a {role}. Only an approver or an admin can decide this.</Note>
        )}
      </div>
    </article>
  );
}
