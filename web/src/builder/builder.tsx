import { MessageSquare } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useParams } from "wouter";
import { getMode } from "../../../src/definitions/compile/wiring.ts";
import { type Catalog, path } from "../api.ts";
import { AccessPanel } from "../catalog/access-panel.tsx";
import { DiscardButton } from "../editing/discard.tsx";
import { describeStatus, Notices } from "../editing/notices.tsx";
import { Preflight } from "../editing/preflight.tsx";
import { RemoveDefinition } from "../editing/remove.tsx";
import { Review } from "../editing/review.tsx";
import { UndoButtons } from "../editing/undo-buttons.tsx";
import type { Draft } from "../editing/use-draft.ts";
import { useMe } from "../session.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Page, Tabs } from "../ui/page.tsx";
import { Badge, Loading, Note } from "../ui/states.tsx";
import { Canvas } from "./canvas.tsx";
import { type Editor, useFocus } from "./editor.ts";
import { ProblemList, useShowField } from "./problem-list.tsx";
import { Routing } from "./routing.tsx";
import { Settings } from "./settings.tsx";
import { type Department, isPipeline } from "./team-edits.ts";

/** In a text field, undo is left to the field. */
function useShortcuts({ model: { undo, redo } }: Draft<Department>, review: (() => void) | undefined): void {
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (!(event.ctrlKey || event.metaKey) || document.querySelector("dialog[open]")) return;
      const isTyping = (event.target as Element).matches("textarea, input:not([type=checkbox], [type=radio])");
      const key = event.key.toLowerCase();
      const action = key === "s" ? review : isTyping ? undefined : { z: event.shiftKey ? redo : undo, y: redo }[key];
      if (!action) return;
      event.preventDefault();
      // A name is handed over when its field is left.
      if (isTyping) (event.target as HTMLElement).blur();
      action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}

function Report({ draft: { checked, checkError } }: Editor): ReactNode {
  if (!checked) return !checkError && <Loading />;
  if (checked.report)
    return (
      <>
        <h2 className="unseen">Pre-flight report</h2>
        <Preflight report={checked.report} />
      </>
    );
  return <Note tone="neutral">The report is made when there are no errors left.</Note>;
}

export function Builder({ draft, catalog }: { draft: Draft<Department>; catalog: Catalog }): ReactNode {
  const { name } = draft;
  const editor: Editor = { draft, team: draft.value, catalog, ...useFocus() };
  const { team } = editor;
  const { tab } = useParams<{ tab?: string }>();
  const { isAdmin } = useMe();
  const [isReviewing, setReviewing] = useState(false);
  const buttons = useRef<HTMLDivElement>(null);
  const review = isAdmin && draft.isChanged ? () => setReviewing(true) : undefined;
  useShortcuts(draft, review);

  const home = path`/departments/${name}`;
  const showField = useShowField(team, home);
  const closeReview = (): void => {
    setReviewing(false);
    // After a save, the button that opened it has gone.
    requestAnimationFrame(
      () => document.activeElement === document.body && buttons.current?.querySelector("a")?.focus(),
    );
  };
  const isRouted = getMode(team) !== "workflow" && !(getMode(team) === "topology" && isPipeline(team));
  const tabs = [
    { href: home, label: "Canvas" },
    ...(isRouted ? [{ href: `${home}/routing`, label: "Routing" }] : []),
    { href: `${home}/settings`, label: "Settings" },
    { href: `${home}/report`, label: "Pre-flight" },
    ...(isAdmin && !draft.isNew ? [{ href: `${home}/a2a`, label: "A2A" }] : []),
  ];
  const sheets = new Map<string | undefined, ReactNode>([
    ["routing", <Routing key="routing" {...editor} />],
    ["settings", <Settings key="settings" {...editor} />],
    ["report", <Report key="report" {...editor} />],
    ["a2a", <AccessPanel key="a2a" name={name} />],
  ]);
  const actions = isAdmin && (
    <div className="row" ref={buttons}>
      {draft.state.disk?.version && <RemoveDefinition isIcon kind="department" name={name} />}
      <UndoButtons draft={draft} hasShortcuts />
      {review ? (
        <>
          <DiscardButton draft={draft} />
          <Button label="Review and save" className="primary" onClick={review} />
        </>
      ) : (
        <ButtonLink icon={MessageSquare} label="Try it" className="primary" href={path`/chat/${name}`} />
      )}
    </div>
  );
  const about = (
    <span className="row">
      <code>{draft.checked?.file ?? `departments/${name}.yaml`}</code>
      {draft.isChanged && <Badge tone="warning">{describeStatus(draft)}</Badge>}
      {!isAdmin && <Badge>Only an admin can change it</Badge>}
    </span>
  );
  return (
    <Page fill title={String(team.name ?? name)} about={about} actions={actions}>
      <Tabs label="Views of the department" tabs={tabs} />
      <Notices draft={draft} onCompare={() => setReviewing(true)} />
      {sheets.has(tab) ? (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it can scroll, so the keyboard must reach it
        <div className="sheet" tabIndex={0}>
          <fieldset className="stack" disabled={!isAdmin}>
            {sheets.get(tab)}
          </fieldset>
        </div>
      ) : (
        <Canvas {...editor} />
      )}
      {team.members.length > 0 && <ProblemList {...editor} onShow={showField} />}
      {isReviewing && <Review draft={draft} onShow={showField} onClose={closeReview} />}
    </Page>
  );
}
