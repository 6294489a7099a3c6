import "./editing.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, Suspense } from "react";
import { Link, useLocation } from "wouter";
import { api, apiQuery, refresh } from "../api.ts";
import { formatMoment } from "../format.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { ErrorNote, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { AFFECTED, type FileKind, KINDS } from "./kinds.ts";
import { useStore } from "./use-store.ts";

/** The list starts open while its newest entry is this fresh. */
const RECENT_MS = 300_000;
const MOST_SHOWN = 50;
const SHOWN_FOR_MS = 30 * 86_400_000;

export function StorageNote({ kind }: { kind: FileKind }): ReactNode {
  if (!useStore(kind).isAtRisk()) return null;
  return (
    <Note tone="bad">
      <strong>This browser's storage is full or turned off.</strong> Your latest edits are only in this tab. Save them
      before you close or reload it.
    </Note>
  );
}

/** What was removed or discarded, each with a way back. With `name`, only that one's. */
export function Recoverable({ kind, name }: { kind: FileKind; name?: string }): ReactNode {
  const store = useStore(kind);
  const [, navigate] = useLocation();
  const { getHref } = KINDS[kind];
  const { removed = [] } = useQuery({ ...apiQuery("GET /removed", {}), enabled: useMe().isAdmin }).data ?? {};
  const restore = useMutation({
    mutationFn: (slug: string) => api(`POST ${KINDS[kind].route}/restore`, { name: slug }),
    async onSuccess(restored) {
      toast(`Restored ${restored.files.join(", ")}.`);
      await refresh(...AFFECTED);
      navigate(name ? KINDS[kind].list : getHref(restored.name).replace(/\/edit$/, ""));
    },
  });
  const ofFiles = removed
    .filter((one) => one.kind === kind && (name ?? one.name) === one.name)
    .map((one) => ({ slug: one.name, at: Date.parse(one.at), what: "Removed", undo: () => restore.mutate(one.name) }));
  const ofDrafts = store
    .list(name)
    .filter(({ isDiscarded }) => isDiscarded)
    .map((kept) => {
      const undo = (): void => {
        store.put({ ...kept, isDiscarded: false }, kept.id);
        navigate(name ? KINDS[kind].list : getHref(kept.name));
      };
      return { slug: kept.name, at: kept.at, what: "Draft discarded", undo };
    });
  const all = [...ofFiles, ...ofDrafts]
    .filter(({ at }) => Date.now() - at < SHOWN_FOR_MS)
    .sort((one, other) => other.at - one.at)
    .slice(0, MOST_SHOWN);
  if (!all[0]) return null;
  return (
    <details className="card recoverable" open={Date.now() - all[0].at < RECENT_MS}>
      <summary>Removed and discarded ({all.length})</summary>
      <ul className="plain">
        {all.map(({ slug, at, what, undo }) => (
          <li key={`${what} ${slug} ${at}`} className="row">
            <span className="grow">
              <strong>{slug}</strong> <span className="small muted">{`${what} ${formatMoment(at)}`}</span>
            </span>
            <Button label="Bring back" aria-label={`Bring back ${slug}`} onClick={undo} />
          </li>
        ))}
      </ul>
      <ErrorNote error={restore.error} />
    </details>
  );
}

function Unsaved({ kind }: { kind: FileKind }): ReactNode {
  const live = useStore(kind)
    .list()
    .filter(({ isDiscarded }) => !isDiscarded);
  const newest = live.filter((kept) => live.find(({ name }) => name === kept.name) === kept);
  if (newest.length === 0) return null;
  return (
    <Note tone="warning">
      <ul className="plain" aria-label="Unsaved drafts">
        {newest.map(({ name, base, at }) => (
          <li key={name}>
            <Link href={KINDS[kind].getHref(name)}>{name}</Link>{" "}
            {base.version === null ? `is a new ${kind} that is not saved.` : "has edits that are not saved."}{" "}
            <span className="small muted">{formatMoment(at)}</span>
          </li>
        ))}
      </ul>
    </Note>
  );
}

/** For the page that lists a kind: this browser's drafts, and what can be brought back. */
export function UnsavedDrafts({ kind }: { kind: FileKind }): ReactNode {
  return (
    <Suspense>
      <StorageNote kind={kind} />
      <Unsaved kind={kind} />
      <Recoverable kind={kind} />
    </Suspense>
  );
}
