import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { type Answer, api, refresh } from "../api.ts";
import { formatMoment, usd } from "../format.ts";
import { FormDialog } from "../ui/dialog.tsx";
import { NumberField } from "../ui/fields.tsx";
import { toast } from "../ui/toast.tsx";
import { ExpiryField, listVars, NewToken, toSeconds } from "./add-caller.tsx";

export type Holder = Answer<"GET /grants/{target}">["callers"][number];

export interface CallerDialogProps {
  target: string;
  holder: Holder;
  onClose(): void;
}

/** `onGone` closes it when the button that opened it has gone. */
type RevokingProps = CallerDialogProps & { onGone(): void };

const AGENT = /^agent:/;

export const isAgent = ({ caller }: Holder): boolean => AGENT.test(caller);
export const nameHolder = ({ caller }: Holder): string => caller.replace(AGENT, "");

export function RevokeGrant({ target, holder, onClose, onGone }: RevokingProps): ReactNode {
  const who = nameHolder(holder);
  const revoke = useMutation({
    mutationFn: () => api("DELETE /grants/{target}/{caller}", { target, caller: holder.caller }),
    onSettled: () => refresh("/grants"),
    onSuccess() {
      toast(`${who} can no longer call ${target}.`);
      onGone();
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
        Its next request is refused. {!isAgent(holder) && "The tokens made with this grant end for good. "}
        Runs that have started go on.
      </p>
    </FormDialog>
  );
}

export function EndToken(props: RevokingProps & { token: Holder["tokens"][number] }): ReactNode {
  const { holder, token, onClose, onGone } = props;
  const end = useMutation({
    mutationFn: () => api("DELETE /tokens/{id}", { id: token.id }),
    onSettled: () => refresh("/grants"),
    onSuccess() {
      toast("The token is revoked.");
      onGone();
    },
  });
  return (
    <FormDialog
      title={`End this token of ${holder.caller}?`}
      confirm="End it"
      back="Keep it"
      isDanger
      request={end}
      onSubmit={end.mutate}
      onClose={onClose}
    >
      <p>
        It was made on {formatMoment(token.created_at)}. Its next request is refused
        {token.is_for_all && ", also by every other team that it opens"}. The grant stays, and so do other tokens.
      </p>
    </FormDialog>
  );
}

export function IssueToken({ target, holder, onClose }: CallerDialogProps): ReactNode {
  const [days, setDays] = useState<number>();
  const issue = useMutation({
    mutationFn: () =>
      api("POST /grants/{target}", { target, body: { external: holder.caller, expires_in_secs: toSeconds(days) } }),
    gcTime: 0,
    onSuccess: () => void refresh("/grants"),
  });
  if (issue.data) return <NewToken grant={issue.data} onClose={onClose} />;
  return (
    <FormDialog
      title={`A new token for ${holder.caller}`}
      confirm="Make the token"
      request={issue}
      onSubmit={issue.mutate}
      onClose={onClose}
    >
      <p>
        It has the same runs and the same quota{listVars(holder.vars) && `, and pins ${listVars(holder.vars)}`}.
        {holder.state === "valid" && " Earlier tokens work until you end them."}
      </p>
      <ExpiryField value={days} onChange={setDays} />
    </FormDialog>
  );
}

export function EditQuota({ holder, defaultQuota, onClose }: CallerDialogProps & { defaultQuota: number }): ReactNode {
  const who = nameHolder(holder);
  const [quota, setQuota] = useState(holder.has_own_quota ? holder.max_daily_usd : undefined);
  const save = useMutation({
    mutationFn: () => api("PATCH /callers/{name}", { name: holder.caller, body: { max_daily_usd: quota ?? null } }),
    onSettled: () => refresh("/grants", "/callers"),
    onSuccess({ max_daily_usd: saved }) {
      toast(saved === null ? `${who} has the project's default quota.` : `${who} may spend ${usd(saved)} a day.`);
      onClose();
    },
  });
  return (
    <FormDialog title={`The quota of ${who}`} confirm="Save" request={save} onSubmit={save.mutate} onClose={onClose}>
      <NumberField
        label="USD a day, at most"
        placeholder={String(defaultQuota)}
        hint={`Over all that it calls, from midnight UTC. It has used ${usd(holder.used_today_usd)} today. Empty means the project's default of ${usd(defaultQuota)}.`}
        value={quota}
        onChange={setQuota}
      />
    </FormDialog>
  );
}
