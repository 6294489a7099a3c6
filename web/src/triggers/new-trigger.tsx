import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import type { TriggerKind } from "../../../src/definitions/schemas/trigger.ts";
import { path, useCatalog } from "../api.ts";
import { StartError } from "../editing/start-error.tsx";
import { startDraft } from "../editing/use-draft.ts";
import { slugify } from "../format.ts";
import { FormDialog } from "../ui/dialog.tsx";
import { Select, TextField } from "../ui/fields.tsx";
import { Note } from "../ui/states.tsx";
import { startKind } from "./kinds.ts";
import { KINDS, listOptions, type Settings } from "./words.ts";

export function useTeamOptions(): (readonly [slug: string, name: string])[] | undefined {
  const { data } = useCatalog();
  const teams = data && [...data.departments, ...data.agents];
  return teams?.map(({ slug, name }) => [slug, name === slug ? slug : `${name} (${slug})`] as const);
}

/** The slug is settled first, since the draft and its address go by it. */
export function NewTrigger({ settings, onClose }: { settings: Settings; onClose(): void }): ReactNode {
  const [, navigate] = useLocation();
  const teams = useTeamOptions();
  const [name, setName] = useState<string>();
  const [team, setTeam] = useState<string>();
  const [kind = "schedule", setKind] = useState<TriggerKind>();
  const slug = slugify(name ?? "");
  const run = team ?? teams?.[0]?.[0];
  const start = useMutation({
    mutationFn: () => startDraft("trigger", slug, { run, ...startKind(kind, slug, settings) }),
    onSuccess: () => navigate(path`/triggers/${slug}/edit`),
  });
  return (
    <FormDialog
      title="New trigger"
      confirm="Continue"
      isReady={Boolean(slug && run)}
      request={{ isPending: start.isPending, error: null }}
      onSubmit={start.mutate}
      onClose={onClose}
    >
      <TextField
        label="Name"
        required
        placeholder="Weekly report"
        hint={`It will be saved as triggers/${slug || "<name>"}.yaml.`}
        value={name}
        onChange={setName}
      />
      {teams?.length === 0 ? (
        <Note tone="warning">
          There is no team to start yet. <Link href="/new/agent">Create an agent first.</Link>
        </Note>
      ) : (
        <Select label="Team" value={run} onChange={setTeam} options={teams ?? []} />
      )}
      <Select<TriggerKind> label="Starts" value={kind} onChange={setKind} options={listOptions(KINDS)} />
      <StartError error={start.error} />
    </FormDialog>
  );
}
