import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Template } from "../../../src/authoring/start/templates.ts";
import { api } from "../api.ts";
import { slugify } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { Form, TextArea, TextField } from "../ui/fields.tsx";
import { ErrorNote } from "../ui/states.tsx";
import { Options } from "./options.tsx";

type Kind = Template | "agent";

const KINDS: Record<Kind, { title: string; about: string }> = {
  support: { title: "A support desk", about: "Front desk, billing and shipping" },
  pipeline: { title: "A writing pipeline", about: "Research, draft and review" },
  peers: { title: "Peers that report", about: "Analyst, writer and checker" },
  workflow: { title: "A triage workflow", about: "Sorts a message, drafts a reply" },
  agent: { title: "One agent", about: "You say what it does" },
};

export function TeamStep({ onDone }: { onDone(): unknown }): ReactNode {
  const [kind, setKind] = useState<Kind>("support");
  const [name, setName] = useState<string | undefined>("Assistant");
  const [prompt, setPrompt] = useState<string | undefined>("You are a helpful assistant. Answer briefly and plainly.");
  const creating = useMutation({
    mutationFn(): Promise<unknown> {
      if (kind !== "agent") return api("POST /start/team", { body: { template: kind } });
      const definition = { name, system_prompt: prompt };
      return api("PUT /agents/{name}", { name: slugify(name ?? "") || "agent", body: { definition, version: null } });
    },
    onSuccess: () => onDone(),
  });
  const options = Object.entries(KINDS).map(([value, words]) => ({ value: value as Kind, ...words }));
  return (
    <Form className="stack" onSubmit={creating.mutate}>
      <Options<Kind> label="Start with" options={options} value={kind} onChange={setKind} />
      {kind === "agent" ? (
        <>
          <TextField label="Name" required value={name} onChange={setName} />
          <TextArea
            label="Instructions"
            hint="You can change these, and give it tools, later."
            value={prompt}
            onChange={setPrompt}
          />
        </>
      ) : (
        <p className="small muted">It reaches no service but its model. You can change all of it later.</p>
      )}
      <ErrorNote error={creating.error} />
      <div className="row">
        <Button
          label={kind === "agent" ? "Create the agent" : "Create the team"}
          type="submit"
          className="primary"
          aria-disabled={creating.isPending}
          disabled={kind === "agent" && !prompt}
        />
      </div>
    </Form>
  );
}
