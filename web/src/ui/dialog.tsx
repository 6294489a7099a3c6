import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { Button, IconButton } from "./buttons.tsx";
import { Form } from "./fields.tsx";
import { ErrorNote } from "./states.tsx";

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
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it can scroll, so the keyboard must reach it */}
      <div className="stack" tabIndex={0}>
        {children}
      </div>
      {actions && <footer className="row">{actions}</footer>}
    </dialog>
  );
}

export interface FormDialogProps extends Pick<DialogProps, "title" | "onClose" | "children"> {
  /** The words of the button that submits, and of one that closes the dialog. */
  confirm: string;
  back?: string;
  isDanger?: boolean;
  isReady?: boolean;
  /** The state of what `onSubmit` sends. */
  request: { isPending: boolean; error: Error | null };
  onSubmit(): void;
}

/** A dialog that sends one request, and stays open with the reason if that is refused. */
export function FormDialog(props: FormDialogProps): ReactNode {
  const { title, confirm, back, isDanger, isReady = true, request, onSubmit, onClose, children } = props;
  const id = useId();
  const actions = (
    <>
      {back && <Button label={back} onClick={onClose} />}
      <Button
        label={confirm}
        type="submit"
        form={id}
        className={isDanger ? "danger" : "primary"}
        disabled={!isReady || request.isPending}
      />
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} actions={actions}>
      <Form id={id} className="stack" onSubmit={onSubmit}>
        {children}
        <ErrorNote error={request.error} />
      </Form>
    </Dialog>
  );
}
