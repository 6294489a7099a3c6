import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { LimitStop } from "../../../src/engine/limit-stops.ts";
import { api, refresh, useApi } from "../api.ts";
import { formatLimit, isDaily, isMoney, isSpent, LimitLine, nameLimit, roundNeed } from "../obstacles/limits.tsx";
import { ObstacleNotes } from "../obstacles/obstacle-notes.tsx";
import { describeProgress } from "../obstacles/run-progress.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { Check, NumberField } from "../ui/fields.tsx";
import { Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import type { LiveRun } from "./feed.ts";

export const canRaise = ({ file }: LimitStop): boolean => file === undefined;

const getKey = ({ setting, caller }: LimitStop): string => `${setting} ${caller}`;

/** The least would buy one more reply, so room for a few is offered. */
function suggestLimit(stop: LimitStop): number {
  const wanted = Math.max(2 * stop.limit, isMoney(stop) ? 2 * stop.needed - (stop.used ?? 0) : stop.needed);
  return isMoney(stop) ? Math.ceil(wanted * 100) / 100 : Math.ceil(wanted);
}

function explainField(stop: LimitStop): string {
  const now = `It is ${formatLimit(stop, stop.limit)}`;
  if (!isSpent(stop)) return `${now}.`;
  const scope = isDaily(stop) ? "This holds for all its runs, from now on." : "This holds for this run alone.";
  return `${now}, and must be at least ${formatLimit(stop, roundNeed(stop))}. ${scope}`;
}

interface ResumeDialogProps {
  run: LiveRun;
  verb: "resume" | "retry";
  onClose(): void;
}

/** Takes a run up again, with a field for each limit that it has met. */
export function ResumeDialog({ run, verb, onClose }: ResumeDialogProps): ReactNode {
  const { id, obstacles: found } = run;
  const [typed, setTyped] = useState<Record<string, number | undefined>>({});
  const [repin, setRepin] = useState(false);
  const [abandons, setAbandons] = useState(false);
  const hasChanged = useApi("GET /runs/{id}", { id }).data?.definition_changed;
  const stops = found?.limits ?? [];
  const fields = stops.filter(canRaise).map((stop) => {
    return {
      stop,
      value: Object.hasOwn(typed, getKey(stop))
        ? typed[getKey(stop)]
        : isSpent(stop) || verb === "resume"
          ? suggestLimit(stop)
          : stop.limit,
    };
  });
  const raised = fields.filter(({ stop, value }) => value !== stop.limit);
  const isEnough = fields.every(
    ({ stop, value }) => typeof value === "number" && (value === stop.limit || value >= stop.needed),
  );
  const request = useMutation({
    async mutationFn() {
      for (const { stop, value } of raised) {
        if (stop.caller) await api("PATCH /callers/{name}", { name: stop.caller, body: { max_daily_usd: value } });
      }
      const limits = Object.fromEntries(
        raised.flatMap(({ stop, value }) => (stop.caller ? [] : [[stop.setting, Number(value)]])),
      );
      const body = { limits, repin: repin || undefined, abandon_workspaces: abandons || undefined };
      const answer = await api(`POST /runs/{id}/${verb}`, { id, body });
      if (answer.status === "stopped" && answer.last_event_id === run.state.lastId) {
        throw new Error(answer.warnings[0]?.split("\n")[0] ?? "The run is still stopped: no limit was raised.");
      }
      return answer;
    },
    onSuccess(answer) {
      toast(describeProgress(answer));
      onClose();
    },
    onSettled() {
      run.wake();
      refresh("/runs", "/pendings", "/callers");
    },
  });
  const name = verb === "resume" ? "Resume" : "Retry";
  const fixed = stops.filter((stop) => !canRaise(stop) && isSpent(stop));
  return (
    <FormDialog
      title={fields.length > 0 ? `Raise the limit and ${verb}` : `${name} this run`}
      confirm={name}
      back="Back"
      isReady={isEnough && (!found?.is_blocked || repin || raised.length > 0)}
      request={request}
      onSubmit={request.mutate}
      onClose={onClose}
    >
      <p>Each task that fell short goes on from where it was. No reply or call that finished is made again.</p>
      {fixed.map((stop) => (
        <Note key={getKey(stop)} tone="warning">
          <LimitLine stop={stop} />
        </Note>
      ))}
      {found?.obstacles.some(({ kind }) => kind !== "keys") && <ObstacleNotes found={found} />}
      {fields.map(({ stop, value }) => (
        <NumberField
          key={getKey(stop)}
          label={`${nameLimit(stop)}${isMoney(stop) ? ", in USD" : ""}${isDaily(stop) ? "" : ` (${stop.setting})`}`}
          hint={explainField(stop)}
          inputMode="decimal"
          value={value}
          onChange={(next) => setTyped({ ...typed, [getKey(stop)]: next })}
          required
        />
      ))}
      {hasChanged && <Check label="Use the team's files as they are now" checked={repin} onChange={setRepin} />}
      {found?.obstacles.some(({ kind }) => kind === "workspaces") && (
        <Check label="Go on without those files. The run is then degraded." checked={abandons} onChange={setAbandons} />
      )}
    </FormDialog>
  );
}
