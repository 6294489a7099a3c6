import { Fragment, type ReactNode, useId } from "react";
import { Link } from "wouter";
import { path } from "../api.ts";
import "./keys.css";

interface SectionProps {
  title: string;
  about: ReactNode;
  action?: ReactNode;
  children: ReactNode;
}

export function Section({ title, about, action, children }: SectionProps): ReactNode {
  const id = useId();
  return (
    <section className="stack key-section" aria-labelledby={id}>
      <header className="row">
        <div>
          <h2 id={id}>{title}</h2>
          <p className="small muted">{about}</p>
        </div>
        {action}
      </header>
      {children}
    </section>
  );
}

const MAX_USERS = 6;
const VIEWS: Record<string, string | undefined> = { agent: "agents", department: "departments", trigger: "triggers" };

export function UsedBy({ users }: { users: { kind: string; name: string }[] }): ReactNode {
  if (users.length === 0) return "Nothing uses it.";
  const shown = users.slice(0, MAX_USERS).map(({ kind, name }, at) => {
    const view = VIEWS[kind];
    return (
      <Fragment key={`${kind} ${name}`}>
        {at > 0 && ", "}
        {view ? <Link href={path`/${view}/${name}`}>{name}</Link> : kind === "channel" ? `the channel ${name}` : name}
      </Fragment>
    );
  });
  return (
    <>
      Used by {shown}
      {users.length > MAX_USERS && ` and ${users.length - MAX_USERS} more`}.
    </>
  );
}
