import { useMutation, useQuery } from "@tanstack/react-query";
import type { Decision } from "../../../src/journal/events.ts";
import { api, apiQuery, hasStatus, queries, refresh } from "../api.ts";
import type { Choice } from "./choices.tsx";
import type { Pending } from "./use-waiting.ts";

const AGAIN_MS = 3000;

export interface Known {
  pending: Pending;
  /** From its run's journal. */
  decision?: Decision;
  /** The server no longer lists it. */
  isGone?: boolean;
  /** Called when it has stopped waiting, also if somebody else was first. */
  onDecided?(): void;
}

/** Not under its route, so that no refresh asks again about what is settled for good. */
export const queryPending = (id: string) => ({
  ...apiQuery("GET /pendings/{id}", { id }),
  queryKey: ["pending", id],
});

/** Sends a choice, and gives the decision as the server has it, whoever made it and wherever. */
export function useDecision({ pending, decision: given, isGone = false, onDecided }: Known) {
  const { id } = pending;
  const deciding = useMutation({
    mutationFn: ({ verb, body }: Choice) => api(`POST /pendings/{id}/${verb}`, { id, body }),
    async onSettled(_run, error) {
      if (error && !hasStatus(error, 409)) return;
      await queries.cancelQueries(queryPending(id));
      await queries.prefetchQuery(queryPending(id));
      refresh("/pendings", "/runs");
      onDecided?.();
    },
  });
  const { error, isSuccess, isPending } = deciding;
  const isRefused = hasStatus(error, 409);
  const { data } = useQuery({
    ...queryPending(id),
    enabled: ({ state }) => !given && !state.data?.decision && (isGone || isSuccess || isRefused),
    refetchInterval: AGAIN_MS,
  });
  const decision = given ?? data?.decision;
  return {
    decision,
    isOver: !isPending && (isSuccess || isGone || decision !== undefined),
    isLate: isRefused,
    isSuccess,
    isBusy: isPending,
    error,
    choose: deciding.mutate,
  };
}
