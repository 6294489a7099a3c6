import type { RunStarted } from "../journal/events.ts";

/**
 * The vars that a run fixes for its context. Several people write in a thread, so there `user` is one run's alone: no
 * later run is held to it, and none that names no user is given it.
 */
export function getContextVars({ vars, reply_to }: RunStarted): Record<string, string> {
  const { user: _author, ...others } = vars;
  return reply_to ? others : vars;
}
