import { SignInButton } from "../sign-ins/sign-in-button.tsx";
import type { Pending } from "./use-waiting.ts";
import "./pending-card.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { CircleHelp, KeyRound, Lock, TriangleAlert } from "lucide-react";
import { type ReactNode, useEffect, useId, useLayoutEffect, useRef } from "react";
import { Link } from "wouter";
import { type Decision, hasEnded, type RunStatus } from "../../../src/journal/events.ts";
import { api, apiQuery, hasStatus, path, refresh } from "../api.ts";
import { useMe } from "../session.ts";
import { Badge, ErrorNote, Note } from "../ui/states.tsx";
import { Causes } from "./causes.tsx";
import { type Choice, Choices } from "./choices.tsx";
import { Decided, describeDecision } from "./decided.tsx";
import { Exact } from "./exact.tsx";
import { Expiry } from "./expiry.tsx";
import { Request } from "./request.tsx";

const KINDS = {
  approval: { label: "Approval", tone: "accent", Icon: Lock },
  question: { label: "Question", tone: "neutral", Icon: CircleHelp },
  outcome_unknown: { label: "Unknown outcome", tone: "warning", Icon: TriangleAlert },
  sign_in: { label: "Sign-in", tone: "warning", Icon: KeyRound },
} as const;

interface PendingCardProps {
  pending: Pending;
  hasRunLink?: boolean;
  decision?: Decision;
  /** Of its run. Without it, the server is asked when that matters. */
  status?: RunStatus;
  /** The server no longer lists it, and is asked for its decision. */
  isGone?: boolean;
  /** Called when it has stopped waiting, also if somebody else was first. */
  onDecided?(): void;
}

export function describePending({ kind, member, tool, step, sign_in }: Pending): string {
  if (sign_in) return `${member} needs a sign-in for ${sign_in.slot}, to use ${tool}`;
  if (kind === "question") return `${member} asks`;
  if (kind === "outcome_unknown") return `Did ${member}'s call of ${tool} go through?`;
  return step === undefined ? `${member} wants to call ${tool}` : `The step ${step} needs approval`;
}

/** A decision reaches the journal a moment after it is made, so this asks until it is there. */
function useDecision(id: string, isWanted: boolean): Decision | undefined {
  return useQuery({
    queryKey: ["decision", id],
    queryFn: () => api("GET /pendings/{id}", { id }),
    enabled: isWanted,
    staleTime: Number.POSITIVE_INFINITY,
    refetchInterval: ({ state }) => !state.data?.decision && 2000,
  }).data?.decision;
}

export function PendingCard(props: PendingCardProps): ReactNode {
  const { pending, hasRunLink, decision: given, status, isGone, onDecided } = props;
  const { id, kind, question, run_id, expires_at, sign_in } = pending;
  const { label, tone, Icon } = KINDS[kind];
  const { mayDecide, role } = useMe();
  const titleId = useId();
  const deciding = useMutation({
    mutationFn: ({ verb, body }: Choice) => api(`POST /pendings/{id}/${verb}`, { id, body }),
    onSettled(_run, error) {
      if (error && !hasStatus(error, 409)) return;
      refresh("/pendings", "/runs");
      onDecided?.();
    },
  });
  const { error, isSuccess, isPending, variables } = deciding;
  const isLate = hasStatus(error, 409);
  const fetched = useDecision(id, !given && !isSuccess && !isPending && (isGone || isLate));
  const decision = isSuccess ? { ...variables.decision, by: "you" } : (given ?? fetched);
  const isOver = isSuccess || isLate || (!isPending && (isGone || decision !== undefined));

  const needsStatus = !status && !isOver && kind === "outcome_unknown";
  const fetchedStatus = useQuery({ ...apiQuery("GET /runs/{id}", { id: run_id }), enabled: needsStatus }).data?.status;

  // A run's own events do not say whether this reader may decide.
  const needsEligibility = pending.may_decide === undefined && pending.by !== undefined && !isOver;
  const asked = useQuery({ ...apiQuery("GET /pendings/{id}", { id }), enabled: needsEligibility });
  const { may_decide = !asked.isLoading, why_not, deciders } = asked.data ?? pending;

  // It keeps its height once it is decided, so that no card below it moves.
  const card = useRef<HTMLElement>(null);
  const openHeight = useRef<number>(undefined);
  useLayoutEffect(() => {
    if (isOver) return;
    const element = card.current as HTMLElement;
    const sizes = new ResizeObserver(() => {
      openHeight.current = element.getBoundingClientRect().height;
    });
    sizes.observe(element);
    return () => sizes.disconnect();
  }, [isOver]);

  // The button that was pressed is gone, so the keyboard goes on from what took its place.
  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (isSuccess || error) outcome.current?.focus({ preventScroll: true });
  }, [isSuccess, error]);

  return (
    <article
      className="card stack pending"
      aria-labelledby={titleId}
      ref={card}
      style={{ minHeight: isOver ? openHeight.current : undefined }}
    >
      <header className="stack tight">
        <div className="row">
          <Badge tone={tone}>
            <Icon /> {label}
          </Badge>
          {expires_at && !isOver && <Expiry at={expires_at} />}
          {hasRunLink && <Link href={path`/runs/${run_id}`}>Open the run</Link>}
        </div>
        <h2 id={titleId}>
          <Exact>{describePending(pending)}</Exact>
        </h2>
        {pending.path?.[1] && <p className="small muted">{pending.path.join(" → ")}</p>}
      </header>
      {question && <p className="question">{kind === "question" ? question : <Exact>{question}</Exact>}</p>}
      <Causes pending={pending} />
      {((kind !== "question" && !sign_in) || pending.step !== undefined) && <Request pending={pending} />}
      <div className="stack tight decision" ref={outcome} tabIndex={-1}>
        {isLate ? (
          <Note tone="warning">
            Your decision came too late.{" "}
            {decision ? describeDecision(kind, decision) : error.message.split("\n")[0]?.replace(id, "This")}
          </Note>
        ) : isOver ? (
          decision ? (
            <Decided kind={kind} decision={decision} />
          ) : (
            <Note tone="neutral">This no longer waits.</Note>
          )
        ) : mayDecide && !may_decide ? (
          why_not && (
            <Note tone="neutral">
              You cannot decide this. {why_not} {deciders?.[0] && `It waits for ${deciders.join(" or ")}.`}
            </Note>
          )
        ) : mayDecide ? (
          <>
            <ErrorNote error={error} />
            <Choices
              kind={kind}
              hasRunEnded={hasEnded(status ?? fetchedStatus ?? "waiting")}
              isBusy={isPending}
              onChoose={deciding.mutate}
            >
              {sign_in && <SignInButton {...sign_in} className="primary" />}
            </Choices>
          </>
        ) : (
          <Note tone="neutral">You are signed in as a {role}. Only an approver or an admin can decide this.</Note>
        )}
      </div>
    </article>
  );
}
