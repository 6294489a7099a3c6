import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { describeQuota } from "../../../src/base/quota-words.ts";
import type { Identity } from "../../../src/journal/access-store.ts";
import { type Answer, api, refresh, useApi, useCatalog } from "../api.ts";
import { usd } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog, FormDialog } from "../ui/dialog.tsx";
import { type Edited, NumberField, Select, TextField } from "../ui/fields.tsx";
import { hasBlank, type Pairs, PairsField } from "../ui/pairs-field.tsx";
import { Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { Copyable } from "./copyable.tsx";

const MOST_DAYS = 3650;

export const toSeconds = (days?: number): number | undefined => days && days * 86_400;

export const listVars = (vars: Pairs): string =>
  Object.entries(vars)
    .map(([name, value]) => `${name} = ${value}`)
    .join(", ");

export function ExpiryField(field: Pick<Edited<number>, "value" | "onChange">): ReactNode {
  return <NumberField label="Days until it expires" placeholder="Never" min={1} max={MOST_DAYS} {...field} />;
}

/** The token lives only as long as this dialog: it is in no cache, address or storage. */
export function NewToken({ grant, onClose }: { grant: Answer<"POST /grants/{target}">; onClose(): void }): ReactNode {
  const done = <Button label="Done" className="primary" onClick={onClose} />;
  return (
    <Dialog title={`The token of ${grant.caller}`} onClose={onClose} actions={done}>
      <Note tone="warning">Copy it now. It is shown only this once, and opens {grant.target} alone.</Note>
      <Copyable label="Bearer token" text={grant.token ?? ""} />
      <p>{describeQuota(grant)}</p>
    </Dialog>
  );
}

function KnownName({ known, quota, typed }: { known: Identity; quota: number; typed?: number }): ReactNode {
  const { name, role, vars } = known;
  if (role !== "caller") return <Note tone="bad">{`${name} has the role ${role}. Choose another name.`}</Note>;
  const isReplaced = typeof typed === "number" && typed !== quota;
  return (
    <Note tone="warning">
      <strong>{name} is a caller already.</strong>{" "}
      {isReplaced
        ? `Its quota of ${usd(quota)} a day will be replaced by ${usd(typed)}, over all that it calls.`
        : `It keeps its quota of ${usd(quota)} a day.`}
      {Object.keys(vars).length > 0 && ` Its vars stay pinned: ${listVars(vars)}.`}
      {!name.startsWith("agent:") &&
        " Whoever gets the new token can read its runs, so never reuse a name for someone new."}
    </Note>
  );
}

interface AddCallerProps {
  target: string;
  defaultQuota: number;
  onClose(): void;
}

export function AddCaller({ target, defaultQuota, onClose }: AddCallerProps): ReactNode {
  const agents = (useCatalog().data?.agents ?? []).filter(({ slug }) => slug !== target);
  const others = agents.map(({ slug }) => [slug, `The agent ${slug}`] as const);
  const identities = useApi("GET /callers", {});
  const [agent, setAgent] = useState<string>();
  const [typedName, setName] = useState<string>();
  const [days, setDays] = useState<number>();
  const [vars, setVars] = useState<Pairs>();
  const [max_daily_usd, setQuota] = useState<number>();
  const external = typedName?.trim().normalize() ?? "";
  const known = identities.data?.callers.find(({ name }) => name === (agent ? `agent:${agent}` : external));
  const quota = known?.max_daily_usd ?? defaultQuota;
  const pinned = agent || known ? undefined : vars;
  const add = useMutation({
    mutationFn() {
      const who = agent ? { agent } : { external, vars: pinned, expires_in_secs: toSeconds(days) };
      return api("POST /grants/{target}", { target, body: { ...who, max_daily_usd } });
    },
    gcTime: 0,
    onSettled: () => void refresh("/grants", "/callers"),
    onSuccess(grant) {
      if (grant.token) return;
      toast(describeQuota({ ...grant, caller: grant.caller.replace(/^agent:/, "") }));
      onClose();
    },
  });

  if (add.data?.token) return <NewToken grant={add.data} onClose={onClose} />;
  const isReplacing = known && typeof max_daily_usd === "number" && max_daily_usd !== quota;
  return (
    <FormDialog
      title="Add a caller"
      confirm={isReplacing ? "Add, and replace its quota" : "Add"}
      isReady={identities.isFetchedAfterMount && !hasBlank(pinned) && (known?.role ?? "caller") === "caller"}
      request={add}
      onSubmit={add.mutate}
      onClose={onClose}
    >
      <Select
        label="Who"
        value={agent}
        onChange={setAgent}
        options={[["", "Someone outside, with a token"], ...others]}
      />
      {!agent && (
        <TextField label="Name" required spellCheck={false} placeholder="shop" value={typedName} onChange={setName} />
      )}
      <div role="status" hidden={!known}>
        {known && <KnownName known={known} quota={quota} typed={max_daily_usd} />}
      </div>
      <div className="fields">
        <NumberField
          label="USD a day, at most"
          hint="Over all that it calls."
          placeholder={String(quota)}
          value={max_daily_usd}
          onChange={setQuota}
        />
        {!agent && <ExpiryField value={days} onChange={setDays} />}
      </div>
      {!agent && !known && (
        <PairsField
          label="Pinned vars"
          item="var"
          hint="Each needs a name and a value, such as customer_id and c_1. Every run of this caller gets them, and they cannot be changed later."
          value={vars}
          onChange={setVars}
        />
      )}
    </FormDialog>
  );
}
