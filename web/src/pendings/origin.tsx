import type { ReactNode } from "react";
import { Link } from "wouter";
import { path } from "../api.ts";
import { Clamped } from "../ui/clamped.tsx";
import { Exact } from "./exact.tsx";
import type { Pending } from "./use-waiting.ts";

interface RequesterProps {
  caller?: string | null;
  startedBy?: string[];
}

/** Who or what started a run, in words that follow "from". */
export function Requester({ caller, startedBy = [] }: RequesterProps): ReactNode {
  const [, kind, name = ""] = /^(trigger|user|agent):(.*)$/s.exec(caller ?? "") ?? [];
  if (kind === "trigger") {
    const [author] = startedBy.filter((one) => one !== caller);
    return (
      <>
        {author && `${author}, through `}the trigger <Link href={path`/triggers/${name}`}>{name}</Link>
      </>
    );
  }
  if (kind === "user") return <Exact>{`the user ${decodeURIComponent(name)}`}</Exact>;
  return kind ? `the agent ${name}` : (caller ?? startedBy[0] ?? "the operator");
}

/** The request that led to a pending. It is a stranger's text, so it stays in its own box, and is short until opened. */
export function Origin({ pending: { origin, started_by, run_id } }: { pending: Pending }): ReactNode {
  if (!origin) return null;
  const { caller, vars, request, is_cut } = origin;
  const facts = Object.entries(vars).map(([name, value]) => `${name}: ${value}`);
  return (
    <figure className="origin">
      <figcaption className="label">
        Request from <Requester caller={caller} startedBy={started_by} />
      </figcaption>
      <blockquote>
        {facts.length > 0 && (
          <Clamped lines={1} name="list of vars">
            <span className="muted">
              <Exact>{facts.join(" · ")}</Exact>
            </span>
          </Clamped>
        )}
        <Clamped lines={3} name="request">
          {request ? (
            <p className="verbatim" dir="auto">
              {request}
            </p>
          ) : (
            <p className="muted">It has no text.</p>
          )}
        </Clamped>
      </blockquote>
      {is_cut && (
        <p className="small muted">
          This is only its start. <Link href={path`/runs/${run_id}`}>The run has all of it.</Link>
        </p>
      )}
    </figure>
  );
}
