import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Shape } from "../../../src/runtime/report/team-report.ts";
import { api, path } from "../api.ts";
import type { Feed } from "./feed.ts";

export type PinnedTeam = Shape & { limits: Record<string, number> };

/** The wiring and the limits of a run. They change only with a `run.changed`, wherever that came from. */
export function useTeam({ id, state }: Feed): UseQueryResult<PinnedTeam> {
  const route = path`/runs/${id}/team`;
  const hasChanged = state && (state.limits !== state.start.limits || state.definition !== state.start.definition);
  return useQuery({
    queryKey: [route, hasChanged ? [state.definition, state.limits] : null],
    queryFn: () => api<PinnedTeam>("GET", route),
    placeholderData: keepPreviousData,
    refetchInterval: (query) => (query.state.error && state ? 3000 : false),
  });
}
