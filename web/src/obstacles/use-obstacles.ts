import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type Answer, apiQuery } from "../api.ts";

export type RunObstacles = Answer<"GET /runs/{id}/obstacles">;

const AT_WORK_MS = 2000;
const AT_REST_MS = 20_000;

function chooseInterval(found: RunObstacles | undefined): number | false {
  if (!found) return AT_WORK_MS;
  const { status, degraded, moved, obstacles } = found;
  if (moved || status === "canceled" || (status === "completed" && !degraded)) return false;
  return status === "working" || obstacles.length > 0 ? AT_WORK_MS : AT_REST_MS;
}

/** What a run's journal cannot say: why it is not moving. A change of `version` asks again at once. */
export function useObstacles(id: string, version?: unknown, enabled = true): RunObstacles | undefined {
  return useQuery({
    ...apiQuery("GET /runs/{id}/obstacles", { id }, version),
    enabled,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => chooseInterval(state.data),
  }).data;
}
