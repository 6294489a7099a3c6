import { keepPreviousData, type UseQueryResult, usePrefetchQuery, useQuery } from "@tanstack/react-query";
import { type Answer, apiQuery } from "../api.ts";
import type { Feed } from "./feed.ts";

export type PinnedTeam = Answer<"GET /runs/{id}/team">;

/** The wiring and the limits of a run. They change only with a `run.changed`, wherever that came from. */
export function useTeam({ id, state }: Feed): UseQueryResult<PinnedTeam> {
  const hasChanged = state && (state.limits !== state.start.limits || state.definition !== state.start.definition);
  const query = {
    ...apiQuery("GET /runs/{id}/team", { id }, hasChanged ? [state.definition, state.limits] : null),
    staleTime: Number.POSITIVE_INFINITY,
  };
  usePrefetchQuery(query);
  return useQuery({
    ...query,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state: { error } }) => (error && state ? 3000 : false),
  });
}
