import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server";
import { DeptError } from "../../base/errors.ts";
import type { Run } from "../../engine/run.ts";
import { parseTraceContext } from "../../policy/trace-context.ts";
import { resultForCaller } from "../../service/caller-view.ts";
import { type Arguments, parseArguments } from "./arguments.ts";
import type { Door } from "./door.ts";
import { Progress } from "./progress.ts";
import { reportOf } from "./report.ts";

type Request = ServerContext["mcpReq"];

/** Says whether the run took the answer. One that is sent again finds its question closed, and changes nothing. */
async function giveAnswer(door: Door, run: Run, text: string, id: string | undefined): Promise<boolean> {
  const { pending } = await run.snapshot();
  const questions = pending.filter(({ kind }) => kind === "question");
  if (id === undefined && questions.length > 1) {
    throw new DeptError("usage", "The run has several questions.", "Say which one this answers, with pending_id.");
  }
  // With no question, it is a try at an approval, which is for the door to refuse.
  const meant = id === undefined ? (questions[0] ?? pending[0]) : pending.find((open) => open.id === id);
  if (meant) await door.answer(meant.id, text);
  return meant !== undefined;
}

/** Until the run comes to rest, the wait is over or the request is aborted. */
async function watch(door: Door, run: Run, { wait_secs }: Arguments, request: Request): Promise<void> {
  const enough = new AbortController();
  const stop = (): void => enough.abort();
  const timer = setTimeout(stop, wait_secs * 1000);
  request.signal.addEventListener("abort", stop);
  if (request.signal.aborted) stop();
  const progress = new Progress(run.id, request);
  try {
    for await (const event of door.events(run, { signal: enough.signal })) progress.see(event);
  } finally {
    clearTimeout(timer);
    progress.end();
  }
}

export async function callTeam(door: Door, given: unknown, request: Request): Promise<CallToolResult> {
  const args = parseArguments(given);
  const { run_id, answer, cancel } = args;
  const { signal } = request;
  const trace = parseTraceContext(request._meta);
  const run = await (run_id === undefined
    ? door.start(args.input ?? args.message, args.context_id, trace)
    : door.get(run_id));
  if (cancel) await run.cancel();
  const isUnheard = answer !== undefined && !(await giveAnswer(door, run, answer, args.pending_id));
  await watch(door, run, args, request);
  if (!signal.aborted) return reportOf(door, resultForCaller(await run.snapshot()), isUnheard);
  // A server that is stopping closes connections itself, and its runs are to go on at the next start.
  if (door.isCancel(signal.reason) && !door.worker.isHandingOver) await run.cancel();
  return { isError: true, content: [] };
}
