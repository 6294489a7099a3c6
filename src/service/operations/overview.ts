import { READERS } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

export function bindOverview(scope: Scope) {
  return {
    /** How the whole project stands, and what waits for this principal. */
    read: allow(scope, READERS, async () => (await import("../overview/overview.ts")).readOverview(scope)),
  };
}
