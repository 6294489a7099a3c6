import type { ReactNode } from "react";

export function AccessPanel(_props: { name: string }): ReactNode {
  return null;
}
