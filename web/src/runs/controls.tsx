import { useMutation } from "@tanstack/react-query";
import { Ban, GitFork, MessageSquarePlus, Play, RotateCw } from "lucide-react";
import { type ReactNode, type RefObject, use, useEffect, useRef, useState } from "react";
import type { TaskState } from "../../../src/journal/state.ts";
import { type Answer, api, type Body, path, refresh } from "../api.ts";
import { isSpent } from "../obstacles/limits.tsx";
import { describeProgress } from "../obstacles/run-progress.tsx";
import { useMe } from "../session.ts";
import { Button, type ButtonProps } from "../ui/buttons.tsx";
import { FormDialog, type FormDialogProps } from "../ui/dialog.tsx";
import { TextArea } from "../ui/fields.tsx";
import { toast } from "../ui/toast.tsx";
import { HasMoved, type LiveRun } from "./feed.ts";
import { ForkDialog } from "./fork-dialog.tsx";
import { canRaise, ResumeDialog } from "./resume-dialog.tsx";

type Verb = "cancel" | "cancel-task" | "note" | "resume" | "retry";
type Order = Exclude<Verb, "resume" | "retry">;
type Command = Body<`POST /runs/{id}/${Order}`>;

function useCommand(run: LiveRun, verb: Order) {
  return useMutation({
    mutationFn: (body: Command | undefined) => api(`POST /runs/{id}/${verb}`, { id: run.id, body }),
    onSuccess: () => {
      run.wake();
      refresh("/runs", "/pendings");
    },
  });
}

interface CommandDialogProps extends Omit<FormDialogProps, "request" | "onSubmit"> {
  run: LiveRun;
  verb: Order;
  body?: Command;
  /** Without it, what is said is how the run then stands. */
  done?: string;
}

/** Sends one command when it is confirmed. */
function CommandDialog({ run, verb, body, done, ...dialog }: CommandDialogProps): ReactNode {
  const command = useCommand(run, verb);
  const finish = (answer: Answer<"POST /runs/{id}/cancel">): void => {
    toast(done ?? describeProgress(answer));
    dialog.onClose();
  };
  // The run may move on and take this dialog away first, which a callback of `mutate` would not outlive.
  const send = (): Promise<void> => command.mutateAsync(body).then(finish, () => {});
  return <FormDialog {...dialog} back="Back" isDanger={verb.startsWith("cancel")} request={command} onSubmit={send} />;
}

function AdminButton(button: ButtonProps): ReactNode {
  const { isAdmin } = useMe();
  return use(HasMoved) || !isAdmin ? null : <Button {...button} />;
}

/** A button goes away once it has had its effect. The focus then stays with what held it. */
function useKeptFocus(isInUse: boolean, standing: unknown): RefObject<HTMLDivElement | null> {
  const holder = useRef<HTMLDivElement>(null);
  const wasUsed = useRef(false);
  useEffect(() => {
    wasUsed.current ||= isInUse;
    if (wasUsed.current && document.activeElement === document.body) holder.current?.focus({ preventScroll: true });
  }, [isInUse, standing]);
  return holder;
}

/** What can be done with the run as it stands. */
export function RunControls({ run }: { run: LiveRun }): ReactNode {
  const [asked, setAsked] = useState<Verb>();
  const { status, outcome, aside } = run.state;
  const { limits = [], obstacles = [], interrupted } = run.obstacles ?? {};
  const holder = useKeptFocus(asked !== undefined, `${status} ${interrupted}`);
  const onClose = (): void => setAsked(undefined);
  const ask = (verb: Verb) => (): void => {
    refresh(path`/runs/${run.id}/obstacles`);
    setAsked(verb);
  };
  // No limit of Dept's stopped one that ran out of its model's window.
  const isAtLimit = status === "stopped" && outcome?.reason?.setting !== undefined;
  const fellShort = status === "failed" || status === "stopped" || (status === "completed" && outcome?.degraded);
  const needsRaise = limits.some((stop) => canRaise(stop) && isSpent(stop));
  const canResume = isAtLimit || (interrupted && obstacles.every(({ kind }) => kind !== "keys" && kind !== "program"));
  return (
    <div className="row controls" ref={holder} tabIndex={-1}>
      {canResume && (
        <AdminButton icon={Play} label={needsRaise ? "Raise the limit" : "Resume"} onClick={ask("resume")} />
      )}
      {fellShort && !isAtLimit && (
        <AdminButton icon={RotateCw} label={needsRaise ? "Raise the limit" : "Retry"} onClick={ask("retry")} />
      )}
      {(!outcome || (aside && status === "failed")) && (
        <AdminButton icon={Ban} label="Cancel run" onClick={() => setAsked("cancel")} />
      )}
      {(asked === "resume" || asked === "retry") && <ResumeDialog run={run} onClose={onClose} verb={asked} />}
      {asked === "cancel" && (
        <CommandDialog run={run} onClose={onClose} verb="cancel" title="Cancel this run?" confirm="Cancel run">
          <p>
            Every task stops, for good. The work so far is kept, and what was already sent is not undone. If a write is
            still under way, you are asked what became of it.
          </p>
        </CommandDialog>
      )}
    </div>
  );
}

/** A dialog keeps the task that it was opened for, whichever is shown meanwhile. */
export function TaskControls({ run, task }: { run: LiveRun; task: TaskState }): ReactNode {
  const [asked, setAsked] = useState<{ verb: Verb; task: string; member: string }>();
  const [text, setText] = useState<string>();
  const [forked, setForked] = useState<TaskState>();
  const ask = (verb: Verb) => (): void => {
    setText(undefined);
    setAsked({ verb, ...task.origin });
  };
  const common = { run, onClose: () => setAsked(undefined) };
  const holder = useKeptFocus(asked !== undefined, task.outcome);
  return (
    <div className="row controls" ref={holder} tabIndex={-1}>
      {!task.outcome && (
        <>
          {!task.tool && <AdminButton icon={MessageSquarePlus} label="Send a note" onClick={ask("note")} />}
          <AdminButton icon={Ban} label="Cancel task" onClick={ask("cancel-task")} />
        </>
      )}
      {run.state.status !== "working" && (
        <AdminButton icon={GitFork} label="Run again from here" onClick={() => setForked(task)} />
      )}
      {forked && <ForkDialog run={run} task={forked} onClose={() => setForked(undefined)} />}
      {asked?.verb === "note" && (
        <CommandDialog
          {...common}
          verb="note"
          body={{ task: asked.task, text: text ?? "" }}
          title={`Send ${asked.member} a note`}
          confirm="Send"
          done="The note was sent."
          isReady={Boolean(text?.trim())}
        >
          <TextArea
            label="Note"
            hint="It is added to this task's next model request."
            value={text}
            onChange={setText}
          />
        </CommandDialog>
      )}
      {asked?.verb === "cancel-task" && (
        <CommandDialog
          {...common}
          verb="cancel-task"
          body={{ task: asked.task }}
          title={`Cancel this task of ${asked.member}?`}
          confirm="Cancel task"
          done="The task is being canceled."
        >
          <p>
            It stops, with the tasks below it. The work so far is kept, and the member that gave it the task is told.
          </p>
        </CommandDialog>
      )}
    </div>
  );
}
