import "./copyable.css";
import { Copy } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "../ui/buttons.tsx";
import { toast } from "../ui/toast.tsx";

export function Copyable({ label, text }: { label: string; text: string }): ReactNode {
  // A page that is served over plain HTTP to another machine has no clipboard.
  const copy = async (): Promise<void> => navigator.clipboard.writeText(text);
  const onClick = (): Promise<void> =>
    copy().then(
      () => toast("Copied."),
      () => toast("The browser would not copy it.\nSelect the text and copy it yourself."),
    );
  return (
    <figure className="stack field" aria-label={label}>
      <figcaption className="small muted">{label}</figcaption>
      <div className="row outlined copyable">
        <code className="grow">{text}</code>
        <IconButton icon={Copy} label={`Copy: ${label}`} title="Copy" onClick={onClick} />
      </div>
    </figure>
  );
}
