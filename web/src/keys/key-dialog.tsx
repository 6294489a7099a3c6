import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { api, queries, useApi } from "../api.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog, FormDialog } from "../ui/dialog.tsx";
import { ErrorNote, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { KeyField } from "./key-field.tsx";
import { type Key, SOURCES } from "./words.ts";

export interface KeyDialogProps {
  name: string;
  onSaved?(): void;
  onClose(): void;
}

const FORMS = {
  login: "This service takes a user and a password. Write them as user:password.",
  header:
    "This is sent as the whole Authorization header. Put any word that the service wants, such as Bearer or token, before the key.",
};

function Notice({ title, onClose, children }: { title: string; onClose(): void; children: ReactNode }): ReactNode {
  return (
    <Dialog title={title} onClose={onClose} actions={<Button label="OK" onClick={onClose} />}>
      {children}
    </Dialog>
  );
}

function KeyForm({ found, onSaved, onClose }: Omit<KeyDialogProps, "name"> & { found: Key }): ReactNode {
  const [{ name, hosts, source, stored, form }] = useState(found);
  const [value, setValue] = useState<string>();
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  const saving = useMutation({
    mutationFn: () => api("PUT /keys/{name}", { name, body: { value: value ?? "" } }),
    gcTime: 0,
    onSuccess(saved) {
      setValue(undefined);
      const other = saved.source !== "store" && saved.source;
      toast(other ? `${name} is stored, but ${SOURCES[other]} comes first.` : `${name} is stored, and in use.`);
      // Any view may say that a key is missing.
      void queries.invalidateQueries();
      onSaved?.();
      if (!saved.warning) onClose();
    },
  });
  if (saving.data?.warning) {
    return (
      <Notice title={`${name} is stored`} onClose={onClose}>
        <Note tone="warning">{saving.data.warning}</Note>
      </Notice>
    );
  }
  const title = `${stored ? "Replace" : "Set"} ${name}`;
  return (
    <FormDialog title={title} confirm="Store the key" request={saving} onSubmit={saving.mutate} onClose={onClose}>
      {source && source !== "store" && (
        <Note tone="warning">
          It is set in {SOURCES[source]}, which comes first. What you store is used only once it is taken out there.
        </Note>
      )}
      {form && <p>{FORMS[form]}</p>}
      <KeyField
        label="Key"
        required
        ref={field}
        hint={`It is stored encrypted, and never shown again.${hosts.length > 0 ? ` It goes only to ${hosts.join(", ")}.` : ""}`}
        value={value}
        onChange={setValue}
      />
    </FormDialog>
  );
}

/** A name that no file has is not shown, in case it is a key. */
export function KeyDialog({ name, ...props }: KeyDialogProps): ReactNode {
  const { data, error, refetch, isFetchedAfterMount } = useApi("GET /keys", {});
  // A report marks a key that this server cannot read after its name.
  const found = data?.keys.find((key) => key.name === name.replace(/ \(.*\)$/, ""));
  if (found && !found.locked) return <KeyForm found={found} {...props} />;
  if (!found && !isFetchedAfterMount) return null;
  return (
    <Notice title={`${found?.name ?? "This key"} cannot be set here`} onClose={props.onClose}>
      <ErrorNote error={error} retry={refetch} />
      {found && <p>{found.locked} Whoever runs the server can set it in the environment or in .env.</p>}
      {data && !found && <p>No saved file names it yet. Save your changes first, and then set the key.</p>}
    </Notice>
  );
}
