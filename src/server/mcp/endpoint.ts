import type { TraceContext } from "../../journal/events.ts";
import type { CallerClient, Service } from "../../service/service.ts";

/** One team, as one MCP client may reach it. */
export interface Endpoint {
  service: Service;
  client: CallerClient;
  team: string;
  /** That of the HTTP request, for a call that brings none of its own. */
  trace?: TraceContext;
  /** Whether a request that was aborted for this reason was canceled, and did not just lose its connection. */
  isCancel(reason: unknown): boolean;
  /** Logs an error, and gives what the client may be told of it. */
  explain(error: unknown): string;
}
