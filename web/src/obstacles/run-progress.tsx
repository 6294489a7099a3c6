import type { ReactNode } from "react";
import type { RunStatus } from "../../../src/journal/events.ts";
import { useApi } from "../api.ts";
import { Note } from "../ui/states.tsx";
import { ObstacleNotes } from "./obstacle-notes.tsx";
import { type RunObstacles, useObstacles } from "./use-obstacles.ts";

const SAID: Record<RunStatus, string> = {
  working: "The run goes on.",
  waiting: "The run waits for a person.",
  completed: "The run has completed.",
  failed: "The run has failed.",
  stopped: "The run is stopped by a limit.",
  canceled: "The run was canceled.",
};

/** From an answer of the server's. */
export function describeProgress(run: Pick<RunObstacles, "status" | "degraded" | "interrupted" | "moved">): string {
  if (run.moved) return "The run has moved to another store.";
  if (run.interrupted) return "No process is working on the run.";
  return run.status === "completed" && run.degraded
    ? "The run has ended, with some of its work missing."
    : SAID[run.status];
}

/** Whoever approved a write must not go away thinking that it was made. */
function Shortfall({ id, summary }: { id: string; summary: string }): ReactNode {
  const { reason, gaps = [] } = useApi("GET /runs/{id}", { id }).data ?? {};
  return (
    <Note tone="warning">
      <strong>{summary}</strong> {reason?.message ?? gaps.map(({ message }) => message).join(" ")}
    </Note>
  );
}

/** How a run stands, for a view that does not follow it. */
export function RunProgress({ id }: { id: string }): ReactNode {
  const found = useObstacles(id);
  if (found?.status === "working" && found.obstacles.length > 0) return <ObstacleNotes found={found} />;
  if (found?.status === "failed" || found?.degraded) return <Shortfall id={id} summary={describeProgress(found)} />;
  return found && <p className="small">{describeProgress(found)}</p>;
}
