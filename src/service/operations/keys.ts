import { ADMINS, READERS } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

const loadStoring = () => import("../../authoring/keys/storing.ts");

/** No operation gives a key's value. */
export function bindKeys(scope: Scope) {
  const { worker } = scope;
  return {
    list: allow(scope, READERS, async () => {
      const { listKeys } = await import("../../authoring/keys/listing.ts");
      await worker.refresh();
      return listKeys(worker.project).map(({ status }) => status);
    }),
    store: allow(scope, ADMINS, async (name: string, pasted: string) =>
      (await loadStoring()).storeKey(worker, name, pasted, scope.starters ?? []),
    ),
    remove: allow(scope, ADMINS, async (name: string) => (await loadStoring()).removeKey(worker, name)),
  };
}
