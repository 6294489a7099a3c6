import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Problem } from "../../../src/base/errors.ts";
import { type Catalog, path } from "../api.ts";
import { KeyBadge, ToolBadge } from "../ui/preflight.tsx";
import { Badge, Note } from "../ui/states.tsx";

export type ListedAgent = Catalog["agents"][number];

export function Problems({ problems }: { problems: Problem[] }): ReactNode {
  return problems.map(({ severity, file, line, message, remedy }) => (
    <Note key={`${file} ${line} ${message}`} tone={severity === "error" ? "bad" : "warning"}>
      <code>{`${file}:${line}`}</code> {message} {remedy}
    </Note>
  ));
}

/** What an agent can reach, and who uses it. A row with nothing in it is left out. */
export function AgentFacts({ agent }: { agent: ListedAgent }): ReactNode {
  const { tools, guarded, hosts, slots, departments, model, remote, coding_agent, other } = agent;
  const toolBadge = (name: string): ReactNode => {
    const tool = guarded.find((one) => one.name === name);
    return tool ? <ToolBadge key={name} tool={{ ...tool, untrusted: false }} /> : <Badge key={name}>{name}</Badge>;
  };
  const rows: Record<string, ReactNode[]> = {
    Model: coding_agent ? [] : [remote ? "Runs elsewhere, over A2A" : (model ?? "The project's")],
    Tools: [...new Set(tools)].map(toolBadge),
    Hosts: hosts.length > 0 ? [hosts.join(", ")] : [],
    Also: other.length > 0 ? [other.join("; ")] : [],
    Keys: slots.map((slot) => <KeyBadge key={slot.env} {...slot} />),
    "Used in": departments.map((slug) => (
      <Link key={slug} href={path`/departments/${slug}`}>
        {slug}
      </Link>
    )),
  };
  return (
    <dl className="agent-facts small">
      {Object.entries(rows)
        .filter(([, values]) => values.length > 0)
        .map(([title, values]) => (
          <div key={title}>
            <dt className="muted">{title}</dt>
            <dd className="row">{values}</dd>
          </div>
        ))}
    </dl>
  );
}
