import type { EventOptions, Run } from "../../engine/run.ts";
import type { Worker } from "../../engine/worker.ts";
import type { TraceContext } from "../../journal/events.ts";
import type { CallerEvent } from "../../service/caller-view.ts";

/** One team, as one MCP client may reach it. It has no way to pass a var or to approve. */
export interface Door {
  worker: Worker;
  name: string;
  start(input: unknown, context: string | undefined, trace?: TraceContext): Promise<Run>;
  /** Any run but its own is the same as none. */
  get(run: string): Promise<Run>;
  /** Refuses any pending but a question. The pending must be of a run that `get` gave. */
  answer(pending: string, text: string): Promise<Run>;
  events(run: Run, options: EventOptions): AsyncIterable<CallerEvent>;
  /** Whether a request that was aborted for this reason was canceled, and did not just lose its connection. */
  isCancel(reason: unknown): boolean;
  /** Logs an error, and gives what the client may be told of it. */
  explain(error: unknown): string;
}
