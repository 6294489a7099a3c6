import type { TraceContext } from "../journal/events.ts";
import type { CallerView, VisibleRun } from "../service/scopes/scope.ts";
import type { CallerClient, Service } from "../service/service.ts";

/** One team, as one caller may reach it. */
export interface Endpoint {
  service: Service;
  client: CallerClient;
  team: string;
  /** That of the HTTP request. */
  trace?: TraceContext;
}

export type Run = VisibleRun<CallerView>;
