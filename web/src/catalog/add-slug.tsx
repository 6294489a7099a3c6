import { type ReactNode, useState } from "react";
import { Button } from "../ui/buttons.tsx";
import { Form, TextField } from "../ui/fields.tsx";

const suggestSlug = (taken: string): string =>
  taken.replace(/(?:-(\d{1,3}))?$/, (_end, count = 1) => `-${Number(count) + 1}`);

/** The way out when another agent has the slug. */
export function OtherSlug({ taken, onChoose }: { taken: string; onChoose(slug: string): void }): ReactNode {
  const [slug, setSlug] = useState<string | undefined>(suggestSlug(taken));
  return (
    <Form className="row other-slug" onSubmit={() => onChoose(slug?.trim() ?? "")}>
      <TextField label={`Another slug for ${taken}`} required spellCheck={false} value={slug} onChange={setSlug} />
      <Button label="Use this slug" type="submit" />
    </Form>
  );
}
