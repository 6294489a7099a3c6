import { Fragment, type ReactNode } from "react";
import { Link } from "wouter";
import { type Catalog, path } from "../api.ts";
import { ToolBadge } from "../editing/preflight.tsx";
import { KeyBadge } from "../keys/key-badge.tsx";
import { Badge } from "../ui/states.tsx";

export type ListedAgent = Catalog["agents"][number];

/** Titles beside their values. A row with nothing in it is left out. */
export function Facts({ rows, className }: { rows: Record<string, ReactNode[]>; className?: string }): ReactNode {
  const filled = Object.entries(rows).filter(([, values]) => values.length > 0);
  return (
    <dl className="facts agent-facts small">
      {filled.map(([title, values]) => (
        <Fragment key={title}>
          <dt className="muted">{title}</dt>
          <dd className={className}>{values}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

/** What an agent can reach, and who uses it. */
export function AgentFacts({ agent, maxTools }: { agent: ListedAgent; maxTools?: number }): ReactNode {
  const { tools, guarded, hosts, slots, departments, model, remote, coding_agent, other } = agent;
  const toolBadge = (name: string): ReactNode => {
    const tool = guarded.find((one) => one.name === name);
    return tool ? <ToolBadge key={name} tool={{ ...tool, untrusted: false }} /> : <Badge key={name}>{name}</Badge>;
  };
  const names = [...new Set(tools)];
  const more = names.length - (maxTools ?? names.length);
  const rows: Record<string, ReactNode[]> = {
    Model: coding_agent ? [] : [remote ? "Runs elsewhere, over A2A" : (model ?? "The project's")],
    Tools: [...names.slice(0, maxTools).map(toolBadge), ...(more > 0 ? [`and ${more} more`] : [])],
    Hosts: hosts.length > 0 ? [hosts.join(", ")] : [],
    Also: other.length > 0 ? [other.join("; ")] : [],
    Keys: slots.map((slot) => <KeyBadge key={slot.env} {...slot} />),
    "Used in": departments.map((slug) => (
      <Link key={slug} href={path`/departments/${slug}`}>
        {slug}
      </Link>
    )),
  };
  return <Facts rows={rows} className="row" />;
}
