import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";

interface DialogProps {
  title: string;
  onClose(): void;
  actions?: ReactNode;
  isWide?: boolean;
  children: ReactNode;
}

/** Open for as long as it is rendered. The browser keeps the focus inside it, and gives it back. */
export function Dialog({ title, onClose, actions, isWide, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => opener?.focus();
  }, []);
  return (
    <dialog ref={dialog} className={isWide ? "wide" : undefined} aria-labelledby={id} onClose={onClose}>
      <header className="row">
        <h2 id={id} className="grow">
          {title}
        </h2>
        <button type="button" className="icon" aria-label="Close" onClick={onClose}>
          <X />
        </button>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it can scroll, so the keyboard must reach it */}
      <div className="stack" tabIndex={0}>
        {children}
      </div>
      {actions && <footer className="row">{actions}</footer>}
    </dialog>
  );
}
