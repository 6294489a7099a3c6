import { useMutation } from "@tanstack/react-query";
import { Pause, Play, Zap } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api, type Body, refresh } from "../api.ts";
import { Button } from "../ui/buttons.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { JsonField, TextArea } from "../ui/fields.tsx";
import { hasBlank, type Pairs, PairsField } from "../ui/pairs-field.tsx";
import { toast } from "../ui/toast.tsx";
import { findTypos } from "../ui/typos.ts";
import type { Trigger } from "./words.ts";

interface ActionProps {
  trigger: Trigger;
  /** It is told of each refusal, and of null when a new try begins. */
  onError(error: Error | null): void;
}

function useFire({ name }: Trigger, onStarted?: () => void) {
  return useMutation({
    mutationFn: (body: Body<"POST /triggers/{name}/fire">) => api("POST /triggers/{name}/fire", { name, body }),
    onSettled: () => void refresh("/triggers"),
    onSuccess(run) {
      toast(`Started a run of ${run.name}.`);
      onStarted?.();
    },
  });
}

/** A webhook or a chat has no request without an event, so the person makes one up. */
function FireDialog({ trigger, onClose }: { trigger: Trigger; onClose(): void }): ReactNode {
  const [payload, setPayload] = useState<unknown>();
  const [headers, setHeaders] = useState<Pairs>();
  const fire = useFire(trigger, onClose);
  return (
    <FormDialog
      title={`Run ${trigger.name} now`}
      confirm="Start the run"
      isReady={payload !== undefined && findTypos(payload).length === 0 && !hasBlank(headers)}
      request={fire}
      onSubmit={() => fire.mutate({ payload, headers })}
      onClose={onClose}
    >
      <p>This is a real run of {trigger.run}, within the trigger's quota.</p>
      {trigger.webhook ? (
        <>
          <JsonField
            takesAnyValue
            label="Body"
            hint="JSON, as the sender would deliver it. Most list their recent deliveries, from which you can copy one."
            value={payload}
            onChange={setPayload}
          />
          <PairsField
            label="Headers"
            item="header"
            hint="Only needed if the trigger's condition reads them."
            value={headers}
            onChange={setHeaders}
          />
        </>
      ) : (
        <TextArea
          label="Message"
          hint="The answer is in the run, and is not posted to Slack."
          value={payload as string | undefined}
          onChange={setPayload}
        />
      )}
    </FormDialog>
  );
}

export function RunNow({ trigger, onError }: ActionProps): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const fire = useFire(trigger);
  const press = (): void => {
    onError(null);
    if (trigger.kind === "schedule") fire.mutate({}, { onError });
    else setAsking(true);
  };
  return (
    <>
      <Button icon={Zap} label="Run now" onClick={press} />
      {isAsking && <FireDialog trigger={trigger} onClose={() => setAsking(false)} />}
    </>
  );
}

export function PauseOrResume({ trigger: { name, paused_by }, onError }: ActionProps): ReactNode {
  const change = useMutation({
    mutationFn: (verb: "pause" | "resume") => api(`POST /triggers/{name}/${verb}`, { name }),
    onMutate: () => onError(null),
    onError: (error) => onError(error),
    onSettled: () => refresh("/triggers"),
    onSuccess: (now) => toast(now.paused_by ? `${now.name} is paused.` : `${now.name} is no longer paused.`),
  });
  return paused_by ? (
    <Button icon={Play} label="Resume" className="primary" onClick={() => change.mutate("resume")} />
  ) : (
    <Button icon={Pause} label="Pause" onClick={() => change.mutate("pause")} />
  );
}
