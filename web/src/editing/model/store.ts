import { isRecord } from "../../../../src/base/input-limits.ts";
import { isVariableName } from "../../../../src/base/key-shapes.ts";

export const KEEPS_DISCARDED_DAYS = 7;

export type Definition = Record<string, unknown>;

/** The file that an edit started from. A new file has a null version. */
export interface Base {
  definition: Definition;
  version: string | null;
}

/** A save whose outcome is not known yet. */
export interface Sent {
  value: Definition;
  over: string | null;
}

export interface Contents {
  name: string;
  base: Base;
  value: Definition;
  sent?: Sent;
  isDiscarded?: boolean;
}

/** A stored draft never changes. An edit stores a new one in its place, so no tab can overwrite another's work. */
export interface Kept extends Contents {
  id: string;
  at: number;
}

export interface StoreOptions {
  storage: Pick<Storage, "length" | "key" | "getItem" | "setItem" | "removeItem">;
  /** Drafts of different scopes never meet. */
  scope: string;
  now(): number;
  newId(): string;
}

export type DraftStore = ReturnType<typeof createDraftStore>;

/** A key that was pasted where the name of a variable belongs never reaches the storage. */
function dropKeys(key: string, value: unknown): unknown {
  if (!/^(.*_)?env$/.test(key)) return value;
  const drop = (name: unknown): unknown => (typeof name === "string" && !isVariableName(name) ? "" : name);
  return Array.isArray(value) ? value.map(drop) : drop(value);
}

function parseKept(text: string | null): Kept[] {
  try {
    const kept = JSON.parse(text ?? "");
    return isRecord(kept.value) && isRecord(kept.base.definition) ? [kept] : [];
  } catch {
    return [];
  }
}

/** One tab's view of the drafts of one kind. What the storage refuses is held in memory, and `isAtRisk` says so. */
export function createDraftStore({ storage, scope, now, newId }: StoreOptions) {
  const prefix = `dept.draft/${scope}/`;
  /** `replaces` is the last one that the storage did take. It stays there, in case this tab is closed. */
  const unstored = new Map<string, { kept: Kept; replaces?: string }>();
  const listeners = new Set<() => void>();
  let revision = 0;

  function notify(): void {
    revision++;
    for (const listener of listeners) listener();
  }

  /** Newest first. */
  function list(name?: string): Kept[] {
    const keys = Array.from({ length: storage.length }, (_, at) => storage.key(at) ?? "");
    const held = [...unstored.values()];
    const stored = keys
      .flatMap((key) => (key.startsWith(prefix) ? parseKept(storage.getItem(key)) : []))
      .filter(({ id }) => !held.some(({ replaces }) => replaces === id));
    const all = [...stored, ...held.map(({ kept }) => kept)].sort((one, other) => other.at - one.at);
    return all.filter((kept) => (name ?? kept.name) === kept.name);
  }

  function remove(id: string): void {
    storage.removeItem(prefix + (unstored.get(id)?.replaces ?? id));
    unstored.delete(id);
    notify();
  }

  /** The old one goes only once the new one is stored. Gives the new one's id. */
  function put(contents: Contents, oldId?: string): string {
    const kept = { ...contents, id: newId(), at: now() };
    const replaces = oldId && unstored.has(oldId) ? unstored.get(oldId)?.replaces : oldId;
    if (oldId) unstored.delete(oldId);
    try {
      storage.setItem(prefix + kept.id, JSON.stringify(kept, dropKeys));
      if (replaces) storage.removeItem(prefix + replaces);
    } catch {
      unstored.set(kept.id, { kept, replaces });
    }
    notify();
    return kept.id;
  }

  for (const { id, at, isDiscarded } of list()) {
    if (isDiscarded && now() - at > KEEPS_DISCARDED_DAYS * 86_400_000) remove(id);
  }

  return {
    list,
    put,
    remove,
    /** Whether closing the tab would lose a draft. */
    isAtRisk: (): boolean => unstored.size > 0,
    /** Call when another tab has changed the storage. */
    notify,
    getRevision: (): number => revision,
    subscribe(listener: () => void): () => void {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
