import { createContext, use } from "react";
import type { Role } from "../../src/journal/access-store.ts";

/** Who is signed in. */
export interface Me {
  name: string;
  role: Role;
  /** May start runs and change things. */
  isAdmin: boolean;
  mayDecide: boolean;
}

export const Session = createContext<Me | undefined>(undefined);

export const useMe = (): Me => use(Session) as Me;
