import type { CallToolResult } from "@modelcontextprotocol/server";
import { z } from "zod";
import { RUN_STATUSES } from "../../journal/values.ts";
import { formatOutput } from "../../members/answer.ts";
import type { CallerPending, CallerResult } from "../../service/caller-view.ts";
import type { Transcript } from "../../service/transcript.ts";
import { toBlock, toLink } from "./files.ts";

/** Parsing a result with this leaves its other fields out. */
const reportFields = z.object({
  status: z.enum(RUN_STATUSES),
  output: z.unknown().describe("The answer: text, or the team's structured output. Null while there is none."),
  note: z.string().describe("How the run stands, and what to do next."),
  run_id: z.string(),
  context_id: z.string(),
  degraded: z.boolean().describe("Completed, although some of the work was not."),
  gaps: z.array(z.looseObject({ code: z.string(), message: z.string() })).describe("Why it is degraded."),
  partial: z.boolean().describe("The output is only what there was when the run was stopped or canceled."),
  reason: z.looseObject({ code: z.string(), message: z.string() }).nullable(),
  pending: z.array(
    z.looseObject({ id: z.string(), kind: z.string(), member: z.string(), question: z.string().optional() }),
  ),
  files: z.array(z.looseObject({ uri: z.string(), name: z.string(), mimeType: z.string() })),
  cost_usd: z.number(),
  assumed_usd: z.number(),
});
export const reportSchema = reportFields.loose();

function describePending({ id, run_id, kind, member, question }: CallerPending): string {
  if (kind === "question") {
    const call = JSON.stringify({ run_id, pending_id: id, answer: "..." });
    return `${member} asks: ${question}\nPut this to the user, then call this tool with ${call}.`;
  }
  const what = {
    approval: "approve an action of",
    outcome_unknown: "find out what became of an action of",
    sign_in: "sign in to a service for",
  }[kind];
  return `A person must ${what} ${member} (${id}). That cannot be done through this tool.`;
}

function describeRun({ status, run_id, context_id, pending, degraded, partial, reason }: CallerResult): string[] {
  const again = `call this tool with ${JSON.stringify({ run_id })}. Do not send the request again: that would repeat it.`;
  const followUp = `For a follow-up, pass ${JSON.stringify({ context_id })} with the next request.`;
  const waits = pending.map(describePending);
  if (status === "working") return ["The team is still at work.", ...waits, `For the result, ${again}`];
  if (status === "waiting") return ["The work is not finished: it waits.", ...waits, `To look later, ${again}`];
  const completed = degraded ? "Completed, but some of the work was not, so the answer may have gaps." : "Completed.";
  if (status === "completed") return [completed, followUp];
  const answer = partial ? "The answer is partial." : "There is no answer.";
  return [`${reason?.message} ${answer} What ${run_id} had already done is not undone.`, ...waits, followUp];
}

/** Some hosts show their model only the text and some only the structure, so each tells all. */
export async function buildReport(transcript: Transcript, isUnheard: boolean): Promise<CallToolResult> {
  const { result } = transcript;
  const { status, output, run_id, files } = result;
  const note = [
    ...(isUnheard ? ["The answer was not used, as no such question is open."] : []),
    ...describeRun(result),
    ...(result.scripted ? ["Some replies were scripted, and came from no real model."] : []),
  ].join("\n");
  const texts = [formatOutput(output), note].filter(Boolean).map((text) => ({ type: "text" as const, text }));
  return {
    isError: status === "failed" || status === "stopped" || status === "canceled",
    content: [...texts, ...(await Promise.all(files.map((file) => toBlock(transcript, file))))],
    structuredContent: reportFields.parse({ ...result, note, files: files.map((file) => toLink(run_id, file)) }),
  };
}
