import { useQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import type { Attempt, CaseReport, Report, Verdict } from "../../../src/quality/evaluation/types.ts";
import { apiQuery, formatQuery, path } from "../api.ts";
import { formatCost, formatDuration } from "../format.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { Select } from "../ui/fields.tsx";
import { Swatch } from "../ui/figures.tsx";
import { Badge, Empty, Loaded, type Tone } from "../ui/states.tsx";

const PAGE = 20;
const OUTCOMES: Record<Verdict, [label: string, tone: Tone]> = {
  failed: ["Failed", "bad"],
  passed: ["Passed", "good"],
  unjudged: ["Not judged", "warning"],
  not_run: ["Not run", "neutral"],
};

interface AttemptProps {
  attempt: Attempt;
  report: Report;
  onLeave(): void;
}

function AttemptItem({ attempt, report, onLeave }: AttemptProps): ReactNode {
  const { arm, repeat, verdict, run_id, output, failures, note, judge } = attempt;
  const facts = [
    attempt.route.join(" › "),
    formatCost(attempt.cost_usd, attempt.assumed_usd),
    formatDuration(attempt.latency_ms),
  ];
  const [label, tone] = OUTCOMES[verdict];
  return (
    <li className="stack tight">
      <div className="row">
        <Badge tone={tone}>{label}</Badge>
        <span>
          <Swatch rank={arm} />
          {report.arms[arm]?.label}
          {report.repeats > 1 && `, repeat ${repeat + 1}`}
        </span>
        {judge && verdict !== "unjudged" && <Badge>model-judged</Badge>}
        {attempt.scripted && <Badge tone="warning">scripted</Badge>}
        <span className="grow" />
        {run_id && (
          <span className="small muted">
            {facts.filter(Boolean).join(" · ")} ·{" "}
            <Link href={path`/runs/${run_id}`} onClick={onLeave}>
              See the run
            </Link>
          </span>
        )}
      </div>
      {failures.map(({ check, expected, actual }, at) => (
        <dl key={at} className="mismatch">
          <div>
            <dt className="small muted">Expected ({check})</dt>
            <dd>
              <pre>{expected}</pre>
            </dd>
          </div>
          <div>
            <dt className="small muted">Actual</dt>
            <dd>
              <pre>{actual}</pre>
            </dd>
          </div>
        </dl>
      ))}
      {output && !failures.some(({ actual }) => actual === output) && <p className="verbatim muted">{output}</p>}
      {note && <p className="small muted">{note}</p>}
      {judge && (
        <p className="small muted">
          The judge: {judge.reason || "It gave no verdict."}{" "}
          <Link href={path`/runs/${judge.run_id}`} onClick={onLeave}>
            See its run
          </Link>
        </p>
      )}
    </li>
  );
}

/** A link out of a case notes it in the address, so that Back returns to it however long the list takes to load. */
function Case({ one, report }: { one: CaseReport; report: Report }): ReactNode {
  const { line, name, input, attempts } = one;
  const [search, setSearch] = useSearchParams();
  const card = useRef<HTMLElement>(null);
  const wasLeft = useRef(search.get("at") === String(one.case));
  useEffect(() => {
    if (!wasLeft.current) return;
    // The shell first puts back its own idea of the place.
    const frame = requestAnimationFrame(() => {
      card.current?.focus({ preventScroll: true });
      card.current?.scrollIntoView({ block: "nearest" });
    });
    return () => cancelAnimationFrame(frame);
  }, []);
  const notePlace = (): void => setSearch({ ...Object.fromEntries(search), at: String(one.case) }, { replace: true });
  return (
    <article ref={card} tabIndex={-1} className="card stack tight case">
      <h2>
        {name} <span className={name ? "small muted" : undefined}>Line {line}</span>
      </h2>
      <p className="verbatim">{input}</p>
      <ul className="plain">
        {attempts.map((attempt) => (
          <AttemptItem key={`${attempt.arm} ${attempt.repeat}`} attempt={attempt} report={report} onLeave={notePlace} />
        ))}
      </ul>
      {attempts.length === 0 && <p className="small muted">It has not run yet.</p>}
    </article>
  );
}

/** The filters and the page are in the address. */
export function Cases({ report }: { report: Report }): ReactNode {
  const [search] = useSearchParams();
  const [, navigate] = useLocation();
  const { only, arm, after } = Object.fromEntries(search);
  const linkTo = (query: object): string => `${path`/evals/${report.id}/cases`}?${formatQuery(query)}`;
  const filter = (query: object): void => navigate(linkTo(query), { replace: true });
  const args = { id: report.id, query: { only, arm, after, limit: PAGE } };
  const cases = apiQuery("GET /evals/{id}/cases", args, report.done, report.status);
  // It is read again whenever the report has moved on, and what is shown stays meanwhile.
  const page = useQuery({
    ...cases,
    placeholderData: (data, query) => (query?.queryKey[0] === cases.queryKey[0] ? data : undefined),
    gcTime: 10_000,
  });
  const options = [
    ["", "Any"] as const,
    ...Object.entries(OUTCOMES).map(([verdict, [label]]) => [verdict, label] as const),
    ...(report.arms.length > 1 && !arm ? [["differing", "Where they differ"] as const] : []),
  ];
  const next = page.data?.next ?? undefined;
  const toTop = (): void => document.querySelector("main")?.scrollTo(0, 0);
  return (
    <>
      <search className="row">
        {report.arms.length > 1 && (
          <Select
            label="Arm"
            value={arm}
            options={[["", "Any"], ...report.arms.map(({ label }, at) => [String(at), label] as const)]}
            onChange={(value) => filter({ arm: value, only: only === "differing" ? undefined : only })}
          />
        )}
        <Select label="Outcome" value={only} options={options} onChange={(value) => filter({ arm, only: value })} />
      </search>
      <Loaded query={page}>
        {({ cases }) =>
          cases.length > 0 ? (
            cases.map((one) => <Case key={one.case} one={one} report={report} />)
          ) : (
            <Empty icon={SearchX} title="No case matches" action={<Link href={linkTo({})}>Show every case</Link>} />
          )
        }
      </Loaded>
      <nav className="row" aria-label="Pages">
        {after && <ButtonLink label="First" href={linkTo({ arm, only })} onClick={toTop} />}
        {next !== undefined && <ButtonLink label="Next" href={linkTo({ arm, only, after: next })} onClick={toTop} />}
      </nav>
    </>
  );
}
