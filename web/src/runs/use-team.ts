import { keepPreviousData, type UseQueryResult, usePrefetchQuery, useQuery } from "@tanstack/react-query";
import type { Shape } from "../../../src/authoring/report/team-report.ts";
import { api, path } from "../api.ts";
import type { Feed } from "./feed.ts";

export type PinnedTeam = Shape & { limits: Record<string, number> };

/** The wiring and the limits of a run. They change only with a `run.changed`, wherever that came from. */
export function useTeam({ id, state }: Feed): UseQueryResult<PinnedTeam> {
  const route = path`/runs/${id}/team`;
  const hasChanged = state && (state.limits !== state.start.limits || state.definition !== state.start.definition);
  const query = {
    queryKey: [route, hasChanged ? [state.definition, state.limits] : null],
    queryFn: () => api<PinnedTeam>("GET", route),
    staleTime: Number.POSITIVE_INFINITY,
  };
  usePrefetchQuery(query);
  return useQuery({
    ...query,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state: { error } }) => (error && state ? 3000 : false),
  });
}
