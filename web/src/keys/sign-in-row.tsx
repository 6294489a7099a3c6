import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { type Answer, api, path, refresh, useApi } from "../api.ts";
import { formatMoment } from "../format.ts";
import { useMe } from "../session.ts";
import { SignInButton } from "../sign-ins/sign-in-button.tsx";
import { Button } from "../ui/buttons.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { Badge } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { focusRow } from "./focus-row.ts";
import { KeyButton } from "./key-button.tsx";

type SignIn = Answer<"GET /sign-ins">["sign_ins"][number];

const LOOKS = {
  signed_in: { label: "Signed in", tone: "good" },
  needs_sign_in: { label: "Needs a sign-in", tone: "warning" },
  client_credentials: { label: "Signs in by itself", tone: "neutral" },
} as const;

function SignOutDialog({
  signIn: { agent, slot },
  onLeft,
  onClose,
}: {
  signIn: SignIn;
  onLeft(): void;
  onClose(): void;
}): ReactNode {
  const leaving = useMutation({
    mutationFn: () => api("DELETE /sign-ins/{agent}/{slot}", { agent, slot }),
    onSuccess() {
      toast(`${agent} is signed out of ${slot}.`);
      onClose();
      return refresh("/sign-ins").then(onLeft);
    },
  });
  return (
    <FormDialog
      title={`Sign ${agent} out of ${slot}?`}
      confirm="Sign out"
      back="Stay signed in"
      isDanger
      request={leaving}
      onSubmit={leaving.mutate}
      onClose={onClose}
    >
      <p>Its tokens are erased here. A run that needs them waits until somebody signs in again.</p>
    </FormDialog>
  );
}

/** What a service asks for when an app is registered with it. */
function AppKeys({ isForPerson }: { isForPerson: boolean }): ReactNode {
  return (
    <p className="small">
      First register an app with the service, and set its keys here.{" "}
      {isForPerson && (
        <>
          The app's redirect address is <code>{new URL("oauth/callback", document.baseURI).href}</code>.
        </>
      )}
    </p>
  );
}

export function SignInRow({ signIn, namesAgent }: { signIn: SignIn; namesAgent?: boolean }): ReactNode {
  const { agent, slot, status, note, by, signed_in_at, scopes, hosts, client_keys } = signIn;
  const { isAdmin } = useMe();
  const [isLeaving, setLeaving] = useState(false);
  const row = useRef<HTMLLIElement>(null);
  const keys = useApi("GET /keys", {}).data?.keys ?? [];
  const missing = client_keys.filter((name) => keys.some((key) => key.name === name && !key.source));
  const [storedKeys, setStoredKeys] = useState(0);
  // The button that stored a key goes once the key is set.
  useEffect(() => {
    if (storedKeys > 0 && missing.length < client_keys.length) focusRow(row.current);
  }, [storedKeys, missing.length, client_keys.length]);
  const { label, tone } = LOOKS[status];
  const isSignedIn = status === "signed_in";
  return (
    <li ref={row}>
      <div className="stack tight">
        <div className="row">
          <code className="name">{slot}</code>
          <Badge tone={tone}>{label}</Badge>
        </div>
        <p className="small muted">
          {namesAgent && (
            <>
              Used by <Link href={path`/agents/${agent}`}>{agent}</Link>.{" "}
            </>
          )}
          Its token goes only to {hosts.join(", ")}. {scopes.length > 0 && `Scopes: ${scopes.join(", ")}. `}
          {signed_in_at && `Signed in by ${by} on ${formatMoment(signed_in_at)}. `}
          {note}
        </p>
        {missing.length > 0 && <AppKeys isForPerson={status !== "client_credentials"} />}
      </div>
      <div className="row">
        {missing.map((name) => (
          <KeyButton key={name} name={name} onSaved={() => setStoredKeys(storedKeys + 1)} />
        ))}
        {isAdmin && status !== "client_credentials" && missing.length === 0 && (
          <SignInButton
            agent={agent}
            slot={slot}
            label={isSignedIn ? "Sign in again" : "Sign in"}
            className={isSignedIn ? undefined : "primary"}
          />
        )}
        {isAdmin && isSignedIn && <Button label="Sign out" className="danger" onClick={() => setLeaving(true)} />}
      </div>
      {isLeaving && (
        <SignOutDialog signIn={signIn} onLeft={() => focusRow(row.current)} onClose={() => setLeaving(false)} />
      )}
    </li>
  );
}
