import { useEffect, useState, useSyncExternalStore } from "react";
import { type Answer, ApiError, api, hasStatus, refresh } from "../api.ts";
import { AFFECTED, type FileKind, KINDS } from "./kinds.ts";
import { DraftModel, type DraftState, type Server } from "./model/draft-model.ts";
import type { Definition, DraftStore } from "./model/store.ts";

const READ_EVERY_MS = 15_000;

export type Saved = Answer<"PUT /agents/{name}">;

function connect(kind: FileKind, name: string, isEditable: (definition: Definition) => boolean): Server<Saved> {
  const { route } = KINDS[kind];
  return {
    read: () =>
      api(`GET ${route}`, { name }).then(
        ({ definition, version }) => ({
          definition: definition && isEditable(definition) ? definition : null,
          version,
        }),
        (error) => (hasStatus(error, 404) ? { definition: null, version: null } : Promise.reject(error)),
      ),
    save: (body) => api(`PUT ${route}`, { name, body }).finally(() => void refresh(...AFFECTED)),
    isLost: (error) => error instanceof ApiError && error.isLost,
  };
}

/** The model of a file, which is read again while the tab is in view and whenever another tab may have saved it. */
export function useModel(
  kind: FileKind,
  name: string,
  store: DraftStore,
  isEditable: (definition: Definition) => boolean,
): [DraftModel<Saved>, DraftState] {
  const [model] = useState(() => new DraftModel(name, store, connect(kind, name, isEditable), Date.now));
  useEffect(() => {
    const listening = new AbortController();
    const look = (): unknown => document.hidden || model.refresh();
    const timer = setInterval(look, READ_EVERY_MS);
    for (const event of ["focus", "visibilitychange"]) addEventListener(event, look, listening);
    // A save ends with a draft's removal, and an edit with a new one after it.
    addEventListener(
      "storage",
      ({ newValue }) => newValue === null && store.list(name).length === 0 && look(),
      listening,
    );
    model.refresh();
    return () => {
      clearInterval(timer);
      listening.abort();
    };
  }, [model, store, name]);
  return [model, useSyncExternalStore(model.subscribe, model.getState)];
}
