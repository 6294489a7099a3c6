import type { ReactNode } from "react";
import type { Pending } from "../../../src/journal/events.ts";

export function PendingCard(_props: { pending: Pending; hasRunLink?: boolean; onDecided?(): void }): ReactNode {
  return null;
}
