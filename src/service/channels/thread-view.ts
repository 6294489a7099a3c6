import { redactPending } from "../caller-view.ts";
import type { PendingItem } from "./channel.ts";

/** For a thread, which anyone may be reading, and for its author: no more of the pending than a caller is shown. */
export function showAsToCaller(item: PendingItem): PendingItem {
  const { tool, step } = item.pending;
  const pending = { ...redactPending(item.pending), tool, step, path: [], arguments: {} };
  return { ...item, pending, origin: undefined };
}
