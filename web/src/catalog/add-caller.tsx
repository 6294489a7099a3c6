import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, refresh, useCatalog } from "../api.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog, FormDialog } from "../ui/dialog.tsx";
import { NumberField, Select, TextField } from "../ui/fields.tsx";
import { Note } from "../ui/states.tsx";
import { Copyable } from "./copyable.tsx";

const DAY_SECS = 86_400;

/** The token lives only as long as this dialog: it is in no cache, address or storage. */
export function AddCaller({ target, onClose }: { target: string; onClose(): void }): ReactNode {
  const agents = (useCatalog().data?.agents ?? []).filter(({ slug }) => slug !== target);
  const others = agents.map(({ slug }) => [slug, `The agent ${slug}`] as const);
  const [agent, setAgent] = useState<string>();
  const [external, setExternal] = useState<string>();
  const [days, setDays] = useState<number>();
  const [max_daily_usd, setQuota] = useState<number>();
  const add = useMutation({
    mutationFn() {
      const who = agent ? { agent } : { external: external?.trim() ?? "", expires_in_secs: days && days * DAY_SECS };
      return api("POST /grants/{target}", { target, body: { ...who, max_daily_usd } });
    },
    gcTime: 0,
    onSuccess({ token }) {
      refresh("/grants");
      if (!token) onClose();
    },
  });

  if (add.data?.token) {
    const done = <Button label="Done" className="primary" onClick={onClose} />;
    return (
      <Dialog key="token" title={`The token of ${add.data.caller}`} onClose={onClose} actions={done}>
        <Note tone="warning">Copy it now. It is shown only this once, and opens {target} alone.</Note>
        <Copyable label="Bearer token" text={add.data.token} />
      </Dialog>
    );
  }
  return (
    <FormDialog title="Add a caller" confirm="Add" request={add} onSubmit={add.mutate} onClose={onClose}>
      <Select
        label="Who"
        value={agent}
        onChange={setAgent}
        options={[["", "Someone outside, with a token"], ...others]}
      />
      {!agent && (
        <TextField
          label="Name"
          required
          spellCheck={false}
          placeholder="shop"
          hint="Tokens of one name share their runs and limits, so never give an old name to someone new."
          value={external}
          onChange={setExternal}
        />
      )}
      <div className="fields">
        <NumberField
          label="USD a day, at most"
          hint="Over all that it calls."
          value={max_daily_usd}
          onChange={setQuota}
        />
        {!agent && (
          <NumberField label="Days until it expires" placeholder="Never" min={1} value={days} onChange={setDays} />
        )}
      </div>
    </FormDialog>
  );
}
