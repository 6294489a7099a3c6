import { queryOptions, useSuspenseQuery } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";
import { api, queries } from "../api.ts";
import { newKey } from "../once.ts";
import { type Me, useMe } from "../session.ts";
import type { FileKind } from "./kinds.ts";
import { createDraftStore, type DraftStore, type StoreOptions } from "./model/store.ts";

const stores = new Map<string, DraftStore>();

const projectQuery = queryOptions({
  queryKey: ["/project"],
  queryFn: () => api("GET /project", {}),
  staleTime: Number.POSITIVE_INFINITY,
});

/** A browser that allows no storage is treated as one whose storage is full. */
function findStorage(): StoreOptions["storage"] {
  try {
    return localStorage;
  } catch (error) {
    const setItem = (): never => {
      throw error;
    };
    return { length: 0, key: () => null, getItem: () => null, setItem, removeItem() {} };
  }
}

/** Two projects may use one address in turn, and two people one browser. */
function getStore(project: string, person: string, kind: FileKind): DraftStore {
  const scope = [project, encodeURIComponent(person), kind].join("/");
  const store = stores.get(scope) ?? createDraftStore({ storage: findStorage(), scope, now: Date.now, newId: newKey });
  stores.set(scope, store);
  return store;
}

addEventListener("storage", () => {
  for (const store of stores.values()) store.notify();
});

addEventListener("beforeunload", (event) => {
  if ([...stores.values()].some((store) => store.isAtRisk())) event.preventDefault();
});

export async function loadStore(kind: FileKind): Promise<DraftStore> {
  const { id } = await queries.fetchQuery(projectQuery);
  return getStore(id, queries.getQueryData<Me>(["/session"])?.name ?? "", kind);
}

/** The drafts of a kind. It renders again when any tab changes one. */
export function useStore(kind: FileKind): DraftStore {
  const store = getStore(useSuspenseQuery(projectQuery).data.id, useMe().name, kind);
  useSyncExternalStore(store.subscribe, store.getRevision);
  return store;
}
