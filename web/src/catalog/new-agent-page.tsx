import "./catalog.css";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { path } from "../api.ts";
import { StartError } from "../editing/start-error.tsx";
import { startDraft } from "../editing/use-draft.ts";
import { slugify } from "../format.ts";
import { useMe } from "../session.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Form, TextField } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { Note } from "../ui/states.tsx";

/** The slug is settled first, since the draft and its address go by it. */
function Naming(): ReactNode {
  const [, navigate] = useLocation();
  const [name, setName] = useState<string>();
  const [description, setDescription] = useState<string>();
  const [typedSlug, setTypedSlug] = useState<string>();
  const slug = typedSlug?.trim().normalize() ?? slugify(name ?? "");
  const start = useMutation({
    async mutationFn() {
      await startDraft("agent", slug, { name, description });
      navigate(path`/agents/${slug}/edit`);
    },
  });
  return (
    <Form className="card stack new-agent" onSubmit={start.mutate}>
      <TextField label="Name" required autoFocus placeholder="Billing" value={name} onChange={setName} />
      <TextField
        label="Job"
        hint="One line. A department's coordinator reads it to choose whom to ask."
        placeholder="Invoices, charges and refunds."
        value={description}
        onChange={setDescription}
      />
      <TextField
        label="Slug"
        required
        pattern="[^.].*"
        title="Start with a letter or a digit."
        spellCheck={false}
        hint={`Its name in commands and addresses. It will be saved as agents/${slug || "<slug>"}.yaml.`}
        value={typedSlug ?? slug}
        onChange={(text) => setTypedSlug(text ?? "")}
      />
      <StartError error={start.error} />
      <div className="row">
        <Button label="Continue" type="submit" className="primary" disabled={start.isPending || !slug} />
        <ButtonLink label="Cancel" href="/catalog" />
      </div>
    </Form>
  );
}

export default function NewAgentPage(): ReactNode {
  return (
    <Page title="New agent" about="Name it first. Its prompt and tools come next.">
      {useMe().isAdmin ? <Naming /> : <Note tone="neutral">Only an admin can create an agent.</Note>}
    </Page>
  );
}
