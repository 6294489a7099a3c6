import { Plus, Trash2 } from "lucide-react";
import type { MouseEvent, ReactNode } from "react";
import type { Problem } from "../../../../src/base/errors.ts";
import { plural } from "../../format.ts";
import { Button, type ButtonProps, IconButton } from "../../ui/buttons.tsx";
import { isError } from "../../ui/problems.tsx";
import { Badge } from "../../ui/states.tsx";

export function AddButton(button: ButtonProps): ReactNode {
  return <Button icon={Plus} className="add" {...button} />;
}

/** The focus goes to the list's own Add button, since this one is about to go. */
export function RemoveButton({ label, onClick }: { label: string; onClick(): void }): ReactNode {
  const remove = ({ currentTarget }: MouseEvent): void => {
    currentTarget.closest(":has(> .add)")?.querySelector<HTMLElement>(":scope > .add")?.focus();
    onClick();
  };
  return <IconButton icon={Trash2} label={label} onClick={remove} />;
}

/** Errors if there are any, else warnings, else nothing. */
export function ProblemCount({ problems }: { problems: Problem[] }): ReactNode {
  const errors = problems.filter(isError).length;
  if (errors > 0) return <Badge tone="bad">{plural(errors, "error")}</Badge>;
  return problems.length > 0 && <Badge tone="warning">{plural(problems.length, "warning")}</Badge>;
}

/** For a new entry of a map: the first of field_1, field_2 and so on that is free. */
export function chooseFreeName(noun: string, taken: string[]): string {
  let number = taken.length + 1;
  while (taken.includes(`${noun}_${number}`)) number++;
  return `${noun}_${number}`;
}

export function refuseName(name: string, taken: string[]): string | undefined {
  if (!name) return "It needs a name.";
  return taken.includes(name) ? "That name is taken." : undefined;
}
