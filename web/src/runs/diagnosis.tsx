import { CircleAlert, Clock, Coins, Repeat, Scissors } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { Link } from "wouter";
import { type Diagnosis, diagnose } from "../../../src/quality/diagnosis/diagnose.ts";
import type { Finding } from "../../../src/quality/diagnosis/finding.ts";
import { type Spending, USES } from "../../../src/quality/diagnosis/spending.ts";
import { path } from "../api.ts";
import { formatCost, formatDuration } from "../format.ts";
import { FigureRow, Figures } from "../ui/figures.tsx";
import { Note, renderCode } from "../ui/states.tsx";
import { Scroller } from "./content.tsx";
import type { LiveRun } from "./feed.ts";

const ICONS = { failure: CircleAlert, repeat: Repeat, cut: Scissors, cost: Coins, time: Clock };
const COLUMNS = ["Cost", "Model calls", ...USES.map(([, title]) => title)];

/** It reads the whole journal, so it is not made for each event of a run that is only being watched. */
export function useDiagnosis({ events }: LiveRun, isWanted: boolean): Diagnosis | undefined {
  const count = isWanted ? events.length : 0;
  return useMemo(() => (count > 0 ? diagnose(events.slice(0, count)) : undefined), [events, count]);
}

/** On a narrow screen the task is far below its finding. It is drawn by the next frame. */
function revealTask(): void {
  requestAnimationFrame(() => document.querySelector(".task-pane")?.scrollIntoView({ block: "nearest" }));
}

export function Findings({ run, findings }: { run: LiveRun; findings: Finding[] }): ReactNode {
  if (findings.length === 0) return null;
  return (
    <ul className="findings plain stack tight" aria-label="Findings">
      {findings.map(({ kind, task, member, message, remedy }) => {
        const Icon = ICONS[kind];
        return (
          <li key={`${task} ${message}`} className="outlined" data-tone={kind === "failure" ? "bad" : "warning"}>
            <Icon className="toned" />
            <div className="stack tight">
              <p>{message}</p>
              <p className="small muted">
                {renderCode(remedy)}{" "}
                <Link href={path`/runs/${run.id}?task=${task}`} onClick={revealTask}>
                  See the task of {member}
                </Link>
              </p>
            </div>
          </li>
        );
      })}
    </ul>
  );
}

function Row({ name, spent }: { name: string; spent: Spending }): ReactNode {
  const times = USES.map(([key]) => (spent[key] > 0 ? formatDuration(spent[key]) : null));
  const figures = [formatCost(spent.cost_usd, spent.assumed_usd), spent.model_calls.toLocaleString("en"), ...times];
  return <FigureRow figures={figures}>{name}</FigureRow>;
}

export function DiagnosisTab({ run, diagnosis }: { run: LiveRun; diagnosis: Diagnosis }): ReactNode {
  const { findings, members, total } = diagnosis;
  const { outcome, spent } = run.state;
  return (
    <Scroller label="Diagnosis">
      <Findings run={run} findings={findings} />
      {findings.length === 0 && (
        <Note tone="neutral">No failed member, repeated delegation or cut result{outcome ? "" : " so far"}.</Note>
      )}
      <section className="card stack tight">
        <h2>Where the money and the time went</h2>
        <Figures label="Money and time" heading="Member" columns={COLUMNS}>
          <tbody>
            {members.map((own) => (
              <Row key={own.member} name={own.member} spent={own} />
            ))}
          </tbody>
          <tfoot>
            <Row name="Total" spent={total} />
          </tfoot>
        </Figures>
        <p className="small muted">
          {formatDuration(total.elapsed_ms)} in all, of which {formatDuration(total.other_ms)} was no member's. Work
          that was done at the same time shares that time.{spent.unpriced && " Agents that told no cost are not in it."}
        </p>
      </section>
    </Scroller>
  );
}
