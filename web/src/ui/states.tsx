import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, Info, LoaderCircle, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./buttons.tsx";

export type Tone = "neutral" | "accent" | "good" | "warning" | "bad";

const ICONS = { neutral: Info, accent: Info, good: CircleCheck, warning: TriangleAlert, bad: CircleAlert };

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function Note({ tone, action, children }: { tone: Tone; action?: ReactNode; children: ReactNode }): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className="note" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div className="grow">{children}</div>
      {action}
    </div>
  );
}

/** Shows nothing when there is no error. */
export function ErrorNote({ error, retry }: { error: Error | null | undefined; retry?: () => unknown }): ReactNode {
  const action = retry && <Button label="Try again" onClick={() => retry()} />;
  return (
    error && (
      <Note tone="bad" action={action}>
        {error.message}
      </Note>
    )
  );
}

export function Loading(): ReactNode {
  return (
    <p className="loading" role="status">
      <LoaderCircle className="spin" /> Loading…
    </p>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps): ReactNode {
  return (
    <div className="stack empty">
      <Icon className="emblem" />
      <h2>{title}</h2>
      {children && <p className="muted">{children}</p>}
      {action}
    </div>
  );
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  children(data: Data): ReactNode;
}

/** What has been loaded stays in view while a later request fails. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <ErrorNote error={query.error} retry={query.refetch} /> : <Loading />;
}

/** Text with what it has in backticks as code. */
export function renderCode(text: string): ReactNode {
  return text.split("`").map((piece, at) => (at % 2 === 1 ? <code key={at}>{piece}</code> : piece));
}
