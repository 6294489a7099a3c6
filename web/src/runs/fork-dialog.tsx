import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import type { TaskState } from "../../../src/journal/state.ts";
import { api, path, refresh } from "../api.ts";
import { FormDialog } from "../ui/dialog.tsx";
import { TextArea, TextField } from "../ui/fields.tsx";
import { toast } from "../ui/toast.tsx";
import type { LiveRun } from "./feed.ts";

/** Where Dept's own word on a checkout or on files starts. It is added again to an edited brief. */
const ADDED = /\n\n(?:Your workspace holds commit [0-9a-f]{40}|Attached files:\n- ")/;

function readBrief({ history: [first] }: TaskState): string | undefined {
  return first?.role === "user" ? first.text.split(ADDED, 1)[0] : undefined;
}

/** A brief that is left as it was is not sent, so the fork makes it afresh from the current files. */
export function ForkDialog({ run, task, onClose }: { run: LiveRun; task: TaskState; onClose(): void }): ReactNode {
  const given = readBrief(task);
  const [brief, setBrief] = useState(given);
  const [model, setModel] = useState<string>();
  const [, navigate] = useLocation();
  const { task: id, member } = task.origin;
  const asksPerson = task.pendings.some(({ pending }) => pending.step !== undefined);
  const body = { task: id, brief: brief === given ? undefined : (brief ?? ""), model: model?.trim() || undefined };
  const fork = useMutation({
    mutationFn: () => api("POST /runs/{id}/fork", { id: run.id, body }),
    onSuccess: ({ run_id, warnings }) => {
      refresh("/runs", "/pendings");
      for (const warning of warnings) toast(warning);
      navigate(path`/runs/${run_id}?task=${id}`);
    },
  });
  return (
    <FormDialog
      title={`Run again from ${member}`}
      confirm="Start the new run"
      back="Back"
      request={fork}
      onSubmit={fork.mutate}
      onClose={onClose}
    >
      <p>
        A new run does this task and all that follows from it, with the files as they are now. The rest is reused at no
        cost. This run stays as it is, and you are asked before any of its writes is sent again.
      </p>
      {!asksPerson && !task.tool && <TextArea label="Brief" value={brief} onChange={setBrief} />}
      <TextField
        label="Model"
        hint="For every member from here on. Leave it empty to keep each one's model."
        placeholder="provider/model"
        value={model}
        onChange={setModel}
      />
    </FormDialog>
  );
}
