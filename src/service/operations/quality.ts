import type { DoctorPlan } from "../../quality/doctor/doctor.ts";
import type { DoctorScope } from "../../quality/doctor/models-in-use.ts";
import type { ProbeOptions } from "../../quality/doctor/probe.ts";
import type { EvaluateOptions } from "../../quality/evaluation/evaluate.ts";
import type { EvaluationRequest } from "../../quality/evaluation/prepare.ts";
import type { CaseFilter } from "../../quality/evaluation/types.ts";
import { OPERATOR_ONLY, READERS } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

const loadReader = () => import("../../quality/evaluation/read.ts");
const loadDoctor = () => import("../../quality/doctor/doctor.ts");

/** Evaluations, recorded tests and the check of models. Each is loaded when it is first used. */
export function bindQuality(scope: Scope) {
  const { worker } = scope;
  const { dir = "." } = worker.project.catalog;
  return {
    listEvaluations: allow(scope, READERS, async () => (await loadReader()).listEvaluations(dir)),
    readEvaluation: allow(scope, READERS, async (id: string) => (await loadReader()).readEvaluation(dir, id)),
    readCases: allow(scope, READERS, async (id: string, filter: CaseFilter) =>
      (await loadReader()).readCases(dir, id, filter),
    ),
    /** Checks the request and its dataset, and gives the id of an evaluation that has run nothing yet. */
    prepareEvaluation: allow(scope, OPERATOR_ONLY, async (request: EvaluationRequest) =>
      (await import("../../quality/evaluation/prepare.ts")).prepareEvaluation(worker, request),
    ),
    evaluate: allow(scope, OPERATOR_ONLY, async (id: string, options: EvaluateOptions) =>
      (await import("../../quality/evaluation/evaluate.ts")).evaluate(worker, id, options),
    ),
    recordTest: allow(scope, OPERATOR_ONLY, async (run: string, name?: string) =>
      (await import("../../quality/testing/record.ts")).recordTest(worker, run, name),
    ),
    planDoctor: allow(scope, OPERATOR_ONLY, async (models: DoctorScope) =>
      (await loadDoctor()).planDoctor(worker, models),
    ),
    runDoctor: allow(scope, OPERATOR_ONLY, async (plan: DoctorPlan, options: ProbeOptions) =>
      (await loadDoctor()).runDoctor(worker, plan, options),
    ),
  };
}
