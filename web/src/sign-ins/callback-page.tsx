import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { Link } from "wouter";
import { api, path, refresh } from "../api.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { Page } from "../ui/page.tsx";
import { ErrorNote, Loading, Note } from "../ui/states.tsx";

/** Where a service sends the browser after a sign-in. Its answer works once, so it is never posted again. */
export default function CallbackPage(): ReactNode {
  const [query] = useState(location.search);
  const { data, error } = useQuery({
    queryKey: ["sign-in", query],
    queryFn: () => api("POST /sign-ins", { body: { query } }).finally(() => refresh("/pendings", "/sign-ins")),
    staleTime: Number.POSITIVE_INFINITY,
    refetchOnWindowFocus: false,
    retry: false,
  });
  // The code stays out of the browser's history.
  useEffect(() => history.replaceState(null, "", location.pathname), []);

  if (!data) {
    return (
      <Page title={error ? "The sign-in failed" : "Signing in"}>
        {error ? <ErrorNote error={error} /> : <Loading />}
        {error && <Link href="/catalog">Go to the agents</Link>}
      </Page>
    );
  }
  const { agent, slot, hosts, note, runs } = data;
  return (
    <Page title="Signed in">
      <Note tone="good" action={<ButtonLink label={`Open ${agent}`} href={path`/agents/${agent}`} />}>
        {agent} can now use {slot}. Its token goes only to {hosts.join(", ")}.
      </Note>
      {note && <Note tone="warning">{note}</Note>}
      {runs.map((run) => (
        <p key={run}>
          The run <Link href={path`/runs/${run}`}>{run}</Link> goes on.
        </p>
      ))}
    </Page>
  );
}
