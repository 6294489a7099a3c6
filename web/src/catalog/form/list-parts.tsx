import { Plus, Trash2 } from "lucide-react";
import type { MouseEvent, ReactNode } from "react";
import { Button, type ButtonProps, IconButton } from "../../ui/buttons.tsx";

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
