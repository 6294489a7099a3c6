import { DeptError } from "../../base/errors.ts";
import { usd } from "../../base/money.ts";
import { ADMINS, READERS } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

const TIMEOUT_SECS = 45;

const loadDoctor = () => import("../../quality/doctor/doctor.ts");

/** The check of `dept doctor`, for those who are told its cost first. */
export function bindModels(scope: Scope) {
  const { worker } = scope;
  return {
    /** Sends nothing. */
    list: allow(scope, READERS, async () => {
      await worker.refresh();
      return (await loadDoctor()).listModels(worker);
    }),

    /** `maxUsd` is the cost that was agreed to. */
    check: allow(scope, ADMINS, async (model: string | undefined, maxUsd: number) => {
      const { addUpCosts, planDoctor, runDoctor } = await loadDoctor();
      await worker.refresh();
      const plan = await planDoctor(worker, {});
      const chosen = plan.models.filter((one) => one.model === (model ?? one.model));
      if (chosen.length === 0) throw new DeptError("not_found", "No agent uses that model.", "List the models.");
      const most = addUpCosts(chosen);
      if (most > maxUsd) {
        const summary = `The check can now cost up to ${usd(most)}, which is more than was agreed to.`;
        throw new DeptError("conflict", summary, "Nothing was spent. Ask again.");
      }
      const options = { timeoutSecs: TIMEOUT_SECS, signal: new AbortController().signal };
      return runDoctor(worker, { ...plan, models: chosen, maxUsd: most }, options);
    }),
  };
}
