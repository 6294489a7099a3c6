import type { ModelChoice, ProviderChoice } from "../../authoring/start/first-steps.ts";
import type { Template } from "../../authoring/start/templates.ts";
import { DeptError } from "../../base/errors.ts";
import { ADMINS, READERS, SERVERS_ADMIN } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

/** From an empty folder to a first team, with no terminal. */
export function bindFirstSteps(scope: Scope) {
  const { worker } = scope;
  // A provider's address is under no network rule, so it takes whoever started the server.
  const mayGiveAddress = scope.name === SERVERS_ADMIN;

  async function load({ address }: ProviderChoice = {}) {
    if (address !== undefined && !mayGiveAddress) {
      const remedy = "Open the link that `dept serve` printed, or choose a provider from the list.";
      throw new DeptError("forbidden", "Only whoever started the server can give a server's address.", remedy);
    }
    await worker.refresh();
    return import("../../authoring/start/first-steps.ts");
  }

  return {
    read: allow(scope, READERS, async () => ({
      ...(await (await load()).readFirstSteps(worker.project)),
      may_give_address: mayGiveAddress,
    })),
    listModels: allow(scope, ADMINS, async (choice: ProviderChoice) =>
      (await load(choice)).listModelsAt(worker, choice),
    ),
    chooseModel: allow(scope, ADMINS, async (choice: ModelChoice) =>
      (await load(choice)).chooseModel(worker, choice, scope.starters ?? []),
    ),
    createTeam: allow(scope, ADMINS, async (template: Template) => (await load()).createTeam(worker, template)),
  };
}
