import { useMutation } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Grant } from "../../../src/journal/access-store.ts";
import { api, refresh, useApi } from "../api.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { Badge, Loaded } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { AddCaller } from "./add-caller.tsx";

const AGENT = /^agent:/;

function Revoke({ grant: { target, caller }, onClose }: { grant: Grant; onClose(): void }): ReactNode {
  const who = caller.replace(AGENT, "");
  const revoke = useMutation({
    mutationFn: () => api("DELETE /grants/{target}/{caller}", { target, caller }),
    onSettled: () => refresh("/grants"),
    onSuccess() {
      toast(`${who} can no longer call ${target}.`);
      onClose();
    },
  });
  return (
    <FormDialog
      title={`Revoke ${who}?`}
      confirm="Revoke"
      back="Keep it"
      isDanger
      request={revoke}
      onSubmit={revoke.mutate}
      onClose={onClose}
    >
      <p>
        Its next request is refused. {!AGENT.test(caller) && "The tokens made with this grant end for good. "}
        Runs that have started go on.
      </p>
    </FormDialog>
  );
}

export function Callers({ name }: { name: string }): ReactNode {
  const { isAdmin } = useMe();
  const query = useApi("GET /grants", { query: { target: name } });
  const [isAdding, setAdding] = useState(false);
  const [revoking, setRevoking] = useState<Grant>();
  const row = (grant: Grant): ReactNode => {
    const who = grant.caller.replace(AGENT, "");
    return (
      <li key={grant.caller} className="row">
        <strong>{who}</strong>
        <div className="grow">
          <Badge>{AGENT.test(grant.caller) ? "Agent" : "External"}</Badge>
        </div>
        {isAdmin && (
          <Button label="Revoke" className="danger" aria-label={`Revoke ${who}`} onClick={() => setRevoking(grant)} />
        )}
      </li>
    );
  };
  return (
    <section className="card stack">
      <div className="row">
        <h2 className="grow">Callers</h2>
        {isAdmin && <Button icon={Plus} label="Add a caller" onClick={() => setAdding(true)} />}
      </div>
      <Loaded query={query}>
        {({ grants }) =>
          grants.length === 0 ? (
            <p className="muted">Nobody has a grant yet. Members of its own departments need none.</p>
          ) : (
            <ul className="plain callers">{grants.map(row)}</ul>
          )
        }
      </Loaded>
      {isAdding && <AddCaller target={name} onClose={() => setAdding(false)} />}
      {revoking && <Revoke grant={revoking} onClose={() => setRevoking(undefined)} />}
    </section>
  );
}
