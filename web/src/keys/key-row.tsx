import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useRef, useState } from "react";
import { api, queries } from "../api.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { Badge } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { focusRow } from "./focus-row.ts";
import { KeyButton } from "./key-button.tsx";
import { UsedBy } from "./section.tsx";
import { describeStored, type Key, SOURCES } from "./words.ts";

const STATES = { environment: "Set in the environment", dotenv: "Set in .env", store: "Stored" };

interface KeyRowProps {
  listed: Key;
  onChanged?(): void;
}

function RemoveDialog({
  listed,
  onChanged,
  onRemoved,
  onClose,
}: KeyRowProps & { onRemoved(): void; onClose(): void }): ReactNode {
  const { name, stored, used_by } = listed;
  const removing = useMutation({
    mutationFn: () => api("DELETE /keys/{name}", { name }),
    onSuccess({ key }) {
      toast(`The stored ${name} is removed.${key?.source ? ` It is still set in ${SOURCES[key.source]}.` : ""}`);
      onClose();
      onChanged?.();
      // The button that opened this is about to go.
      return queries.invalidateQueries().then(onRemoved);
    },
  });
  return (
    <FormDialog
      title={`Remove ${name}?`}
      confirm="Remove the key"
      back="Keep it"
      isDanger
      request={removing}
      onSubmit={removing.mutate}
      onClose={onClose}
    >
      <p>
        The stored value is erased, and cannot be brought back. The service still takes it until you revoke it there.
      </p>
      {stored === "in_use" && used_by.length > 0 && (
        <p>
          <UsedBy users={used_by} /> What uses it stops working until it has a key again.
        </p>
      )}
    </FormDialog>
  );
}

export function KeyRow({ listed, onChanged }: KeyRowProps): ReactNode {
  const { name, used_by, hosts, source, stored, locked } = listed;
  const { isAdmin } = useMe();
  const [isRemoving, setRemoving] = useState(false);
  const row = useRef<HTMLLIElement>(null);
  const isMissing = !source && used_by.length > 0;
  const caution = describeStored(listed);
  return (
    <li ref={row}>
      <div className="stack tight">
        <div className="row">
          <code className="name">{name}</code>
          {source ? (
            <Badge tone="good">{STATES[source]}</Badge>
          ) : (
            <Badge tone={isMissing ? "bad" : "neutral"}>{isMissing ? "Missing" : "Not in use"}</Badge>
          )}
        </div>
        <p className="small muted">
          <UsedBy users={used_by} /> {hosts.length > 0 && `It goes only to ${hosts.join(", ")}.`}
        </p>
        {locked && used_by.length > 0 && (
          <p className="small muted">It can be set only in the server's environment or in .env. {locked}</p>
        )}
        {caution && (
          <p className="small toned" data-tone="warning">
            {caution}
          </p>
        )}
      </div>
      <div className="row">
        {!locked && (
          <KeyButton
            name={name}
            label={stored ? "Replace" : "Set"}
            className={isMissing ? "primary" : undefined}
            onSaved={onChanged}
          />
        )}
        {stored && isAdmin && (
          <Button label="Remove" aria-label={`Remove ${name}`} className="danger" onClick={() => setRemoving(true)} />
        )}
      </div>
      {isRemoving && (
        <RemoveDialog
          listed={listed}
          onChanged={onChanged}
          onRemoved={() => focusRow(row.current)}
          onClose={() => setRemoving(false)}
        />
      )}
    </li>
  );
}
