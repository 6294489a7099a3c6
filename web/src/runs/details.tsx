import { Fragment, type ReactNode } from "react";
import { wasStubbed } from "../../../src/engine/stubbed.ts";
import { type CallState, isWrite, type RunState } from "../../../src/journal/state.ts";
import { formatCost, formatMoment, plural } from "../format.ts";
import { Requester } from "../pendings/origin.tsx";
import { Badge } from "../ui/states.tsx";
import { Scroller } from "./content.tsx";
import { STUBBED } from "./words.ts";

const MOST_CALLS = 200;

const WAYS = {
  api: "the web UI or the API",
  a2a: "A2A",
  mcp: "MCP",
  chat: "the chat API",
  trigger: "a trigger",
  app: "an app's chat",
};

type Fact = [name: string, value: ReactNode];

const formatLimit = (limit: number): string => limit.toLocaleString("en", { maximumFractionDigits: 9 });

function Facts({ title, facts }: { title: string; facts: Fact[] }): ReactNode {
  return (
    <section className="card stack tight">
      <h2>{title}</h2>
      <dl className="facts">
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

/** A write that has no result, as after a cancel, stands as a person has settled it. */
function Sent({ result, pendings }: Pick<CallState, "result" | "pendings">): ReactNode {
  const verdict = pendings.at(-1)?.decision?.verdict;
  if (!result && verdict !== "done" && verdict !== "failed") return <Badge tone="warning">Unknown</Badge>;
  return (result?.ok ?? verdict === "done") ? <Badge tone="good">Succeeded</Badge> : <Badge tone="bad">Failed</Badge>;
}

/** They come from the record, so nothing that a model says can add one. */
function Calls({ title, calls, areStubbed }: { title: string; calls: CallState[]; areStubbed?: boolean }): ReactNode {
  return (
    <section className="card stack tight">
      <h2>{title}</h2>
      {calls.slice(0, MOST_CALLS).map(({ key, part, result, pendings, reusedFrom, arguments: values }) => (
        <p key={key} className="verbatim">
          {areStubbed ? <Badge tone="warning">{STUBBED}</Badge> : <Sent result={result} pendings={pendings} />}{" "}
          {reusedFrom && <span className="muted">in {reusedFrom}, and not again: </span>}
          <code>
            {part.tool} <span className="muted">{JSON.stringify(values)}</span>
          </code>
        </p>
      ))}
      {calls.length > MOST_CALLS && <p className="muted">The timeline has the other {calls.length - MOST_CALLS}.</p>}
      {calls.length === 0 && <p className="muted">None by a tool.</p>}
    </section>
  );
}

export function Details({ state, limits }: { state: RunState; limits: Record<string, number> }): ReactNode {
  const { start, startedAt, spentBy, hops } = state;
  const calls = [...state.calls.values()];
  const stubbed = calls.filter((call) => wasStubbed(state, call));
  const sent = calls.filter((call) => isWrite(call) && !wasStubbed(state, call));
  const about: Fact[] = [
    ["Run", start.run_id],
    ["Context", start.context_id],
    ["Started", formatMoment(startedAt)],
    ["From", <Requester key="from" caller={start.caller} startedBy={start.started_by} />],
    ["Came by", start.request?.via ? WAYS[start.request.via] : "the command line or the library"],
    ["Delegations", hops],
    ...Object.entries(start.vars).map(([name, value]): Fact => [`vars.${name}`, value]),
  ];
  const costs = [...spentBy].map(([alias, { usd, assumedUsd, calls, inputTokens, outputTokens }]): Fact => {
    const parts = [formatCost(usd, assumedUsd), plural(calls, "call"), plural(inputTokens + outputTokens, "token")];
    return [alias, parts.join(" · ")];
  });
  const inForce = Object.entries(limits).map(([key, limit]): Fact => [key, formatLimit(limit)]);
  return (
    <Scroller label="Details">
      <div className="cards">
        <Facts title="This run" facts={about} />
        <Facts title="Cost by member" facts={costs} />
        <Facts title="Limits in force" facts={inForce} />
      </div>
      <Calls title="Writes that were really sent" calls={sent} />
      {stubbed.length > 0 && <Calls title="Calls that were stubbed" calls={stubbed} areStubbed />}
    </Scroller>
  );
}
