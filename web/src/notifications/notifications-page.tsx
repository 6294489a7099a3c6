import "./notifications.css";
import { useMutation } from "@tanstack/react-query";
import { MailCheck, Send } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { type Answer, api, path, refresh, useApi } from "../api.ts";
import { formatMoment, plural } from "../format.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { closeToHeading } from "../ui/close-to.ts";
import { Page } from "../ui/page.tsx";
import { Badge, Empty, ErrorNote, Loaded, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";

type Notification = Answer<"GET /notifications">["notifications"][number];

const SHOWN = 100;
const EVENTS: Record<Notification["event"], string> = {
  pending: "A run waits for a person",
  failed: "A run failed",
  stopped: "A run met a limit",
  degraded: "A run completed with gaps",
  missed: "A trigger started no run",
  budget: "The day's money runs low",
  reply: "A reply in a thread",
};

function Item({ one, retry }: { one: Notification; retry?: () => void }): ReactNode {
  const { event, channel, to, status, error, run_id, created_at } = one;
  return (
    <li className="card row">
      <div className="stack tight">
        <div className="row">
          <h2>{EVENTS[event]}</h2>
          {status === "failed" ? <Badge tone="bad">Given up</Badge> : <Badge tone="warning">Still being tried</Badge>}
        </div>
        <p className="verbatim">{error}</p>
        <p className="row small muted">
          {to && `To ${to} · `}Through {channel} · {formatMoment(created_at)}
          {run_id && <Link href={path`/runs/${run_id}`}>See the run</Link>}
        </p>
      </div>
      {retry && to && <Button label="Retry" aria-label={`Retry: ${EVENTS[event]}, to ${to}`} onClick={retry} />}
    </li>
  );
}

export default function NotificationsPage(): ReactNode {
  const { isAdmin } = useMe();
  const list = useApi("GET /notifications", { query: { undelivered: true, limit: SHOWN } }, 3000);
  const test = useMutation({ mutationFn: () => api("POST /notifications/test", { body: {} }) });
  const retry = useMutation({
    mutationFn: (id: string | undefined) => api("POST /notifications/retry", { body: { id } }),
    onSettled: () => refresh("/notifications"),
    onSuccess: ({ queued }) => closeToHeading(() => toast(`Queued ${plural(queued, "notification")} again.`)),
  });
  const mayRetry = (list.data?.notifications ?? []).filter(({ to }) => to).length > 1;
  const actions = isAdmin && (
    <>
      {mayRetry && <Button label="Retry all" onClick={() => retry.mutate(undefined)} />}
      <Button icon={Send} label={test.isPending ? "Sending…" : "Send a test"} onClick={() => test.mutate()} />
    </>
  );
  return (
    <Page title="Notifications" about="Messages to Slack or by email that could not be delivered." actions={actions}>
      <ErrorNote error={retry.error} />
      <ErrorNote error={test.error} />
      <div className={test.data ? "stack tight" : "unseen"} role="status">
        {test.data?.results.map(({ channel, to, error }) => (
          <Note key={`${channel} ${to}`} tone={error ? "bad" : "good"}>
            {`The test ${error ? "could not be" : "was"} sent ${to && `to ${to} `}through ${channel}. ${error ?? ""}`}
          </Note>
        ))}
      </div>
      <Loaded query={list}>
        {({ notifications }) =>
          notifications.length > 0 ? (
            <ul className="plain stack undelivered" aria-label="Not delivered">
              {notifications.map((one) => (
                <Item key={one.id} one={one} retry={isAdmin ? () => retry.mutate(one.id) : undefined} />
              ))}
            </ul>
          ) : (
            <Empty icon={MailCheck} title="Nothing is undelivered">
              A message that fails is tried again for about three days, and is listed here meanwhile.
            </Empty>
          )
        }
      </Loaded>
      {list.data?.notifications.length === SHOWN && <p className="small muted">These are the newest {SHOWN}.</p>}
    </Page>
  );
}
