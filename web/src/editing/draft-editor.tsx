import "./editing.css";
import { FileQuestion } from "lucide-react";
import { type ReactNode, useCallback, useState } from "react";
import { useApi } from "../api.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { TypingContext } from "../ui/fields.tsx";
import { Empty, ErrorNote, Loaded, Loading, Note } from "../ui/states.tsx";
import { type FileKind, KINDS } from "./kinds.ts";
import type { Labeller } from "./labels.ts";
import type { Definition } from "./model/store.ts";
import { RemoveDefinition } from "./remove.tsx";
import { Recoverable } from "./unsaved.tsx";
import { type Draft, type Session, useDraft } from "./use-draft.ts";
import { useModel } from "./use-model.ts";
import { useStore } from "./use-store.ts";

interface DraftEditorProps<Value> {
  kind: FileKind;
  name: string;
  label?: Labeller;
  /** A file that fails this is shown as text. */
  isEditable?(definition: Definition): boolean;
  /** Goes around whatever is shown in place of the editor. */
  frame?(shown: ReactNode): ReactNode;
  children(draft: Draft<Value>): ReactNode;
}

type Named = { kind: FileKind; name: string };

function Unreadable({ kind, name }: Named): ReactNode {
  return (
    <Loaded query={useApi(`GET ${KINDS[kind].route}`, { name })}>
      {({ file, text, problems }) => (
        <>
          <div className="row">
            <p className="grow">
              This {kind} cannot be edited here. Mend <code>{file}</code> in a text editor, or remove it.
            </p>
            <RemoveDefinition kind={kind} name={name} />
          </div>
          {problems.map(({ line, message, remedy }) => (
            <Note key={`${line} ${message}`} tone="bad">{`Line ${line}: ${message} ${remedy}`}</Note>
          ))}
          <pre>{text}</pre>
        </>
      )}
    </Loaded>
  );
}

function Missing({ kind, name }: Named): ReactNode {
  const back = <ButtonLink label={`See the ${kind}s`} href={KINDS[kind].list} />;
  return (
    <>
      <Empty icon={FileQuestion} title={`There is no ${kind} "${name}"`} action={back} />
      <Recoverable kind={kind} name={name} />
    </>
  );
}

function Checked<Value extends Definition>(props: Session & Pick<DraftEditorProps<Value>, "children">): ReactNode {
  const { children, ...session } = props;
  return children(useDraft<Value>(session));
}

function Opened<Value extends Definition>(props: DraftEditorProps<Value>): ReactNode {
  const { kind, name, label = () => undefined, isEditable = () => true, frame = (shown) => shown, children } = props;
  const [model, state] = useModel(kind, name, useStore(kind), isEditable);
  const [typing, setTyping] = useState(0);
  const countTyping = useCallback((by: number) => setTyping((count) => count + by), []);
  const { step, disk, readError } = state;
  if (!disk) return frame(readError ? <ErrorNote error={readError} retry={model.refresh} /> : <Loading />);
  if (!step) return frame(disk.version ? <Unreadable kind={kind} name={name} /> : <Missing kind={kind} name={name} />);
  return (
    <TypingContext value={countTyping}>
      <Checked<Value>
        kind={kind}
        name={name}
        model={model}
        state={{ ...state, step }}
        label={label}
        isTyping={typing > 0}
      >
        {children}
      </Checked>
    </TypingContext>
  );
}

/** Gives an editor the draft of a file: the one that was kept, or else the file as it is now. */
export function DraftEditor<Value extends Definition>(props: DraftEditorProps<Value>): ReactNode {
  return <Opened key={props.name} {...props} />;
}
