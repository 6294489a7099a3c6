import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { type Answer, api, refresh, useApi } from "../api.ts";
import { formatMoment } from "../format.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { Badge, ErrorNote } from "../ui/states.tsx";
import { SignInButton } from "./sign-in-button.tsx";

type SignIn = Answer<"GET /sign-ins">["sign_ins"][number];

const LOOKS = {
  signed_in: { label: "Signed in", tone: "good" },
  needs_sign_in: { label: "Needs a sign-in", tone: "warning" },
  client_credentials: { label: "Client credentials", tone: "neutral" },
} as const;

function Slot({ agent, slot, status, note, by, signed_in_at, scopes, hosts }: SignIn): ReactNode {
  const { isAdmin } = useMe();
  const { label, tone } = LOOKS[status];
  const forgetting = useMutation({
    mutationFn: () => api("DELETE /sign-ins/{agent}/{slot}", { agent, slot }),
    onSettled: () => refresh("/sign-ins"),
  });
  return (
    <li className="stack tight">
      <div className="row">
        <code>{slot}</code>
        <Badge tone={tone}>{label}</Badge>
      </div>
      <p className="small muted">
        Its token goes only to {hosts.join(", ")}. {scopes.length > 0 && `Scopes: ${scopes.join(", ")}. `}
        {signed_in_at && `Signed in by ${by} on ${formatMoment(signed_in_at)}. `}
        {note}
      </p>
      <div className="row">
        {status === "needs_sign_in" && <SignInButton agent={agent} slot={slot} className="primary" />}
        {status === "signed_in" && isAdmin && (
          <>
            <SignInButton agent={agent} slot={slot} label="Sign in again" />
            <Button label="Erase its tokens" disabled={forgetting.isPending} onClick={() => forgetting.mutate()} />
          </>
        )}
      </div>
      <ErrorNote error={forgetting.error} />
    </li>
  );
}

/** Shows nothing for an agent that has no slot with OAuth. */
export function AgentSignIns({ agent }: { agent: string }): ReactNode {
  const slots = useApi("GET /sign-ins", { query: { agent } }).data?.sign_ins ?? [];
  if (slots.length === 0) return null;
  return (
    <section className="card stack">
      <h2>Sign-ins</h2>
      <ul className="plain stack">
        {slots.map((one) => (
          <Slot key={one.slot} {...one} />
        ))}
      </ul>
    </section>
  );
}
