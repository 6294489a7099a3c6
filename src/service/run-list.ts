import { refuse } from "../base/errors.ts";
import { roundUsd } from "../base/money.ts";
import type { RunResult } from "../engine/result.ts";
import { OPERATOR, type RunPreview, type RunQuery, type RunRow } from "../journal/store.ts";
import type { Scope } from "./scopes/scope.ts";

const MAX_SEARCH_LENGTH = 500;
const DAY_MS = 86_400_000;
const DAY_OR_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?$/;

type RunFacts = Omit<RunRow, "owned" | "hasObstacle" | "changed_at"> & Pick<RunResult, "interrupted">;
export type RunSummary = RunFacts & Omit<RunPreview, "sent_vars">;

type StoreOnly = "names" | "search" | "byOperator" | "withoutTrials" | "startedSince" | "startedUntil";

export interface RunSearch extends Omit<RunQuery, StoreOnly> {
  name?: string;
  search?: string;
  /** A UTC day or a time. Both ends are included. */
  since?: string | Date;
  until?: string | Date;
  trials?: boolean;
}

export function describeRow(scope: Scope, whole: RunRow): RunFacts {
  const { owned: _owned, hasObstacle: _obstacle, changed_at: _changed, ...row } = whole;
  return {
    ...row,
    context_id: scope.show.contextId(row.context_id),
    cost_usd: roundUsd(row.cost_usd),
    assumed_usd: roundUsd(row.assumed_usd),
    interrupted: scope.worker.isInterrupted(whole),
  };
}

/** Leaves out a run that has just been pruned. */
export async function summariseRuns(scope: Scope, rows: RunRow[]): Promise<RunSummary[]> {
  const previews = await scope.worker.store.previewRuns(rows.map(({ run_id }) => run_id));
  return rows.flatMap((row) => {
    const preview = previews.get(row.run_id);
    if (!preview) return [];
    const { sent_vars: _sent, ...shown } = scope.show.preview(preview);
    return { ...describeRow(scope, row), ...shown };
  });
}

function parseBound(name: "since" | "until", given: string | Date | undefined): number | undefined {
  if (given === undefined || given === "") return undefined;
  const text = String(given instanceof Date ? given.toJSON() : given);
  const [, day, time] = DAY_OR_TIME.exec(text) ?? [];
  // Date takes February 30 for a day in March.
  if (!day || new Date(day).toJSON()?.slice(0, 10) !== day || Number.isNaN(Date.parse(text))) {
    refuse(`\`${name}\` is not a day or a time.`, "Write it as 2026-01-31 or 2026-01-31T09:00:00Z.");
  }
  return Date.parse(text) + (name === "until" && !time ? DAY_MS - 1 : 0);
}

function readSearch({ show }: Scope, text: unknown = ""): RunQuery["search"] {
  if (typeof text !== "string" || text.length > MAX_SEARCH_LENGTH) {
    refuse(`A search is text of at most ${MAX_SEARCH_LENGTH} characters.`, "Give a few words that the run has.");
  }
  return text.trim() ? { text, withHidden: show.seesAll } : undefined;
}

export async function buildQuery(scope: Scope, asked: RunSearch): Promise<RunQuery> {
  const { name, context, caller, search, since, until, trials, ...rest } = asked;
  const [startedSince, startedUntil] = [parseBound("since", since), parseBound("until", until)];
  return scope.narrow({
    ...rest,
    ...(caller === OPERATOR ? { byOperator: true as const } : { caller }),
    // Whoever names a conversation asks for all of it.
    ...(!trials && context === undefined && { withoutTrials: true as const }),
    names: name === undefined ? undefined : [name],
    context: context === undefined ? undefined : scope.getContextId(name, context),
    search: readSearch(scope, search),
    startedSince,
    startedUntil,
  });
}

export async function listRuns(scope: Scope, search: RunSearch): Promise<{ runs: RunSummary[]; next: string | null }> {
  const rows = await scope.worker.store.runs(await buildQuery(scope, { ...search, limit: search.limit + 1 }));
  const page = rows.slice(0, search.limit);
  const next = rows.length > page.length ? (page.at(-1)?.run_id ?? null) : null;
  return { runs: await summariseRuns(scope, page), next };
}
