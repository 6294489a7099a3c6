import { useSyncExternalStore } from "react";
import type { Attachment } from "../../../src/journal/events.ts";
import { newKey } from "../once.ts";

/** What has been typed or attached in one conversation, and not yet sent. */
export interface ChatDraft {
  text: string;
  input?: Record<string, unknown>;
  vars: Record<string, string | undefined>;
  files: Attachment[];
  /** New with each change. Sending the same draft again, after an answer was lost, starts no second run. */
  key: string;
}

const drafts = new Map<string, ChatDraft>();
const listeners = new Set<() => void>();

/** Names a conversation's draft. A chat that has not begun has no context. */
export const nameDraft = (team: string, context?: string): string => `dept.chat.${JSON.stringify([team, context])}`;

export function readDraft(slot: string): ChatDraft {
  const kept = drafts.get(slot) ?? JSON.parse(sessionStorage.getItem(slot) ?? "null");
  const draft: ChatDraft = kept ?? { text: "", vars: {}, files: [], key: newKey() };
  drafts.set(slot, draft);
  return draft;
}

/** It outlasts a reload of its tab. A change that comes late, as an upload's does, still goes to its own conversation. */
export function changeDraft(slot: string, change: (draft: ChatDraft) => Partial<ChatDraft>): void {
  const draft = { ...readDraft(slot), ...change(readDraft(slot)), key: newKey() };
  drafts.set(slot, draft);
  try {
    sessionStorage.setItem(slot, JSON.stringify(draft));
  } catch {
    sessionStorage.removeItem(slot);
  }
  for (const listener of listeners) listener();
}

/** Takes out what was sent. What was added meanwhile goes to `next`, the draft of the conversation that it went to. */
export function clearSent(slot: string, sent: ChatDraft, next: string): void {
  const { text, files } = readDraft(slot);
  changeDraft(slot, () => ({ text: "", input: undefined, vars: {}, files: [] }));
  changeDraft(next, () => ({
    text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
    files: files.filter((file) => !sent.files.includes(file)),
  }));
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useChatDraft = (slot: string): ChatDraft => useSyncExternalStore(subscribe, () => readDraft(slot));
