import "./timeline.css";
import { useVirtualizer } from "@tanstack/react-virtual";
import { Bot, Flag, RotateCw, Shield, Sparkles, User, Wrench } from "lucide-react";
import { memo, type ReactNode, useMemo, useState } from "react";
import { useSearchParams } from "wouter";
import { formatQuery, path } from "../api.ts";
import { formatDuration, plural, usd } from "../format.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Select } from "../ui/fields.tsx";
import { useStickToEnd } from "./content.tsx";
import type { LiveRun } from "./feed.ts";
import { buildRows, type Kind, type Row } from "./rows.ts";

const ROW_PX = 34;
const KINDS = {
  task: ["Tasks", Bot],
  model: ["Model calls", Sparkles],
  tool: ["Tools", Wrench],
  retry: ["Retries", RotateCw],
  rail: ["Rails", Shield],
  person: ["People", User],
  run: ["The run", Flag],
} as const satisfies Record<Kind, unknown>;

const percent = (part: number, whole: number): string => `${Math.min(100, (100 * part) / (whole || 1))}%`;

interface LineProps {
  row: Row;
  index: number;
  count: number;
  length: number;
  budget?: number;
  onOpen(row: Row): void;
}

const Line = memo(({ row, index, count, length, budget, onOpen }: LineProps): ReactNode => {
  const { kind, member, text, detail, tone, start, end = length, spent } = row;
  const [, Icon] = KINDS[kind];
  const ofBudget = percent(budget ? spent : 0, budget ?? 1);
  return (
    <li aria-posinset={index + 1} aria-setsize={count} style={{ top: index * ROW_PX, height: ROW_PX }}>
      <button type="button" className="line" data-tone={tone} data-kind={kind} onClick={() => onOpen(row)}>
        <span className="number muted small wide-only">{formatDuration(start)}</span>
        <span className="clipped">{member}</span>
        <span className="what">
          <Icon className="toned" />
          <span className="clipped">
            {text} <span className="muted">{detail}</span>
          </span>
        </span>
        <span className="track wide-only">
          <span style={{ left: percent(start, length), width: percent(end - start, length) }} />
        </span>
        <span className="number muted small wide-only">
          {row.end !== undefined && end > start && formatDuration(end - start)}
        </span>
        <span className="number small wide-only">{row.usd !== undefined && usd(row.usd)}</span>
        <span className="number small spent" style={{ backgroundSize: `${ofBudget} 100%` }}>
          {row.usd !== undefined && usd(spent)}
        </span>
      </button>
    </li>
  );
});

type LinesProps = Pick<LineProps, "length" | "budget" | "onOpen"> & { rows: Row[]; isLive: boolean };

/** Only the rows in view are drawn, so a run of any length scrolls alike. */
function Lines({ rows, isLive, ...common }: LinesProps): ReactNode {
  const box = useStickToEnd(isLive);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => box.current,
    estimateSize: () => ROW_PX,
    overscan: 10,
    useFlushSync: false,
  });
  return (
    <section ref={box} className="scroller" aria-label="Timeline">
      <ol className="plain" style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index }) => (
          <Line key={index} row={rows[index] as Row} count={rows.length} index={index} {...common} />
        ))}
      </ol>
      {rows.length === 0 && <p className="loading">This run has nothing of that kind.</p>}
    </section>
  );
}

function Record({ run, row, onClose }: { run: LiveRun; row: Row; onClose(): void }): ReactNode {
  const { task } = row;
  const actions = task !== null && <ButtonLink label="See its task" href={path`/runs/${run.id}?task=${task}`} />;
  return (
    <Dialog title="As the journal has it" isWide onClose={onClose} actions={actions}>
      {row.events.map((event) => (
        <pre key={event.id}>{JSON.stringify(event, null, 2)}</pre>
      ))}
    </Dialog>
  );
}

export function Timeline({ run, budget }: { run: LiveRun; budget?: number }): ReactNode {
  const { events, state } = run;
  const [search, setSearch] = useSearchParams();
  const [opened, setOpened] = useState<Row>();
  const { kind, member } = Object.fromEntries(search);
  const count = events.length;
  const { rows: all, length } = useMemo(() => buildRows(events.slice(0, count), state), [events, count, state]);
  const rows = all.filter((row) => (!kind || row.kind === kind) && (!member || row.member === member));
  const members = new Set([...state.tasks.values()].map(({ origin }) => origin.member));
  const filter = (changes: object): void => setSearch(formatQuery({ kind, member, ...changes }), { replace: true });
  return (
    <>
      <div className="row">
        <Select
          label="Kind"
          isBare
          value={kind}
          onChange={(value) => filter({ kind: value })}
          options={[["", "Everything"], ...Object.entries(KINDS).map(([key, [label]]) => [key, label] as const)]}
        />
        <Select
          label="Member"
          isBare
          value={member}
          onChange={(value) => filter({ member: value })}
          options={[["", "Every member"], ...members]}
        />
        <span className="small muted">
          {plural(count, "event")} in {formatDuration(length)} of work
        </span>
      </div>
      <div className="timeline">
        <div className="line small muted" aria-hidden>
          <span className="number wide-only">At</span>
          <span>Member</span>
          <span>What</span>
          <span className="wide-only" />
          <span className="number wide-only">Took</span>
          <span className="number wide-only">Cost</span>
          <span className="number">{budget === undefined ? "Spent" : `Of ${usd(budget)}`}</span>
        </div>
        <Lines
          key={`${kind} ${member}`}
          rows={rows}
          length={length}
          budget={budget}
          isLive={!state.outcome}
          onOpen={setOpened}
        />
      </div>
      {opened && <Record run={run} row={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
