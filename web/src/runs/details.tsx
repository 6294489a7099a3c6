import { Fragment, type ReactNode } from "react";
import { isWrite, type RunState } from "../../../src/journal/state.ts";
import { plural, usd } from "../format.ts";
import { Badge } from "../ui/states.tsx";
import { Scroller } from "./content.tsx";
import { momentOf } from "./words.ts";

const MOST_WRITES = 200;

function Facts({ title, facts }: { title: string; facts: [string, ReactNode][] }): ReactNode {
  return (
    <section className="card stack tight">
      <h2>{title}</h2>
      <dl className="run-facts">
        {facts.map(([name, value]) => (
          <Fragment key={name}>
            <dt className="muted">{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
      </dl>
      {facts.length === 0 && <p className="muted">None.</p>}
    </section>
  );
}

/** They come from the record, so nothing that a model says can add one. */
function Writes({ state }: { state: RunState }): ReactNode {
  const writes = [...state.calls.values()].filter(isWrite);
  return (
    <section className="card stack tight">
      <h2>Writes that were really sent</h2>
      {writes.slice(0, MOST_WRITES).map(({ key, part, result, arguments: values }) => (
        <p key={key} className="verbatim">
          <Badge tone={!result ? "warning" : result.ok ? "good" : "bad"}>
            {!result ? "Unknown" : result.ok ? "Succeeded" : "Failed"}
          </Badge>{" "}
          <code>
            {part.tool} <span className="muted">{JSON.stringify(values)}</span>
          </code>
        </p>
      ))}
      {writes.length > MOST_WRITES && (
        <p className="muted">The timeline has the other {writes.length - MOST_WRITES}.</p>
      )}
      {writes.length === 0 && <p className="muted">None by a tool.</p>}
    </section>
  );
}

export function Details({ state, limits }: { state: RunState; limits: Record<string, number> }): ReactNode {
  const { start, startedAt, spentBy, hops } = state;
  const about: [string, ReactNode][] = [
    ["Run", start.run_id],
    ["Context", start.context_id],
    ["Started", momentOf(startedAt)],
    ["Caller", start.caller ?? "The operator"],
    ["Came by", start.request?.via ?? "the command line or the library"],
    ["Hops", hops],
    ...Object.entries(start.vars).map(([name, value]): [string, string] => [`vars.${name}`, value]),
  ];
  const costs = [...spentBy].map(([alias, spend]): [string, string] => [
    alias,
    `${usd(spend.usd)} · ${plural(spend.calls, "call")} · ${plural(spend.inputTokens + spend.outputTokens, "token")}`,
  ]);
  return (
    <Scroller label="Details">
      <div className="cards">
        <Facts title="This run" facts={about} />
        <Facts title="Cost by member" facts={costs} />
        <Facts
          title="Limits in force"
          facts={Object.entries(limits).map(([setting, value]) => [
            setting,
            value.toLocaleString("en", { maximumFractionDigits: 9 }),
          ])}
        />
      </div>
      <Writes state={state} />
    </Scroller>
  );
}
