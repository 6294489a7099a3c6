import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server";
import { refuse } from "../../base/errors.ts";
import { parseTraceContext } from "../../policy/trace-context.ts";
import type { Endpoint, Run } from "../endpoint.ts";
import { type McpArguments, parseArguments } from "./arguments.ts";
import { startProgress } from "./progress.ts";
import { buildReport } from "./report.ts";

type Request = ServerContext["mcpReq"];

export interface McpEndpoint extends Endpoint {
  /** Whether a request that was aborted for this reason was canceled, and did not just lose its connection. */
  isCancel(reason: unknown): boolean;
  /** Logs an error, and gives what the client may be told of it. */
  explain(error: unknown): string;
}

/** Says whether the run took the answer. One that is sent again finds its question closed, and changes nothing. */
async function giveAnswer(endpoint: Endpoint, run: Run, text: string, id: string | undefined): Promise<boolean> {
  const { pending } = await run.snapshot();
  const questions = pending.filter(({ kind }) => kind === "question");
  if (id === undefined && questions.length > 1) {
    refuse("The run has several questions.", "Say which one this answers, with pending_id.");
  }
  // With no question, it is a try at an approval, which is for the service to refuse.
  const meant = id === undefined ? (questions[0] ?? pending[0]) : pending.find((open) => open.id === id);
  if (meant) await endpoint.client.pendings.decide(meant.id, { verdict: "answered", text, via: "mcp" });
  return meant !== undefined;
}

/** Until the run comes to rest, the wait is over or the request is aborted. */
async function watch(run: Run, { wait_secs }: McpArguments, request: Request): Promise<void> {
  const enough = new AbortController();
  const stop = (): void => enough.abort();
  const timer = setTimeout(stop, wait_secs * 1000);
  request.signal.addEventListener("abort", stop);
  if (request.signal.aborted) stop();
  const progress = startProgress(run.id, request);
  try {
    for await (const event of run.events({ signal: enough.signal })) progress.see(event);
  } finally {
    clearTimeout(timer);
    progress.end();
  }
}

export async function callTeam(endpoint: McpEndpoint, given: unknown, request: Request): Promise<CallToolResult> {
  const args = parseArguments(given);
  const { run_id, answer, cancel } = args;
  const { signal } = request;
  const { service, client, team } = endpoint;
  const trace = parseTraceContext(request._meta) ?? endpoint.trace;
  const run = await (run_id === undefined
    ? client.runs.start(team, args.input ?? args.message, { context: args.context_id }, { via: "mcp", trace })
    : client.runs.get(run_id, team));
  if (cancel) await run.cancel();
  const isUnheard = answer !== undefined && !(await giveAnswer(endpoint, run, answer, args.pending_id));
  await watch(run, args, request);
  if (!signal.aborted) return buildReport(await client.runs.transcript(run.id), isUnheard);
  // A server that is stopping closes connections itself, and its runs are to go on at the next start.
  if (endpoint.isCancel(signal.reason) && !service.isStopping) await run.cancel();
  return { isError: true, content: [] };
}
