import { sha256 } from "../../base/hash.ts";
import type { Member, Team } from "../../definitions/compile/team.ts";
import {
  changesOutside,
  compileCondition,
  type GatedTool,
  isAmong,
  isDestructive,
  writesOutside,
} from "../../definitions/tool-traits.ts";
import { ENTRY_THREAD } from "../../journal/conversation.ts";
import type { ApprovalCause, ToolResult } from "../../journal/events.ts";
import { getRunTime } from "../../journal/state.ts";
import { findLedgers, listMarks, markOnce } from "../ledger.ts";
import { findOutsideText } from "../outside-text.ts";
import { waitForPerson } from "../pendings.ts";
import { readTotal } from "./amounts.ts";
import { hashChange, listChanges, throwIfChanged } from "./changes.ts";
import type { Versions } from "./current.ts";
import { getIntentKey, hashTarget, type Intent } from "./intent.ts";
import { isKnownUrl } from "./known-urls.ts";
import { describeDeniedRepeat, type Repeat, toApprovalCause } from "./past-writes.ts";
import { answerDeniedStep } from "./tool-steps.ts";

/** What a person is to decide. */
export interface ApprovalRequest {
  subject: string;
  causes: ApprovalCause[];
  repeat?: Repeat;
}

/** The rule under which this tool's calls wait for a person, if there is one. With `when`, only some of them do. */
export function findApprovalRule(
  team: Team,
  member: Member,
  tool: GatedTool,
): { rule: string; when?: string } | undefined {
  const { approval } = tool;
  if (isAmong(tool.name, member.gatedTools)) return { rule: `require_approval in ${team.file}` };
  if (approval === "none" || (approval === undefined && !isDestructive(tool))) return undefined;
  if (approval === undefined) return { rule: `the default for a destructive tool in ${member.file}` };
  const when = approval === "human" ? undefined : approval.when;
  return { rule: tool.rule ?? `approval ${when === undefined ? "" : `when ${when} `}in ${member.file}`, when };
}

async function findGateCause(intent: Intent): Promise<ApprovalCause | undefined> {
  const { task, tool, args } = intent;
  const { rule, when } = findApprovalRule(task.run.team, task.member, tool) ?? {};
  if (rule === undefined) return undefined;
  if (when === undefined) return { code: "gate", text: rule };
  const { state } = task.run;
  const condition = await compileCondition(tool);
  const total = condition?.reads.some(([name]) => name === "total") ? await readTotal(intent) : undefined;
  const variables = { args, vars: state.start.vars, now: getRunTime(state), ...(total !== undefined && { total }) };
  try {
    if (condition?.evaluate(variables) === false) return undefined;
  } catch {
    // A condition that cannot be decided, as when an argument is left out, asks the person.
  }
  return { code: "gate", text: total === undefined ? rule : `${rule}. With this call, the total is ${total}.` };
}

/** A denial holds for the tool's name and for its address, so another member's tool is no way round it. */
function listDenialDigests(intent: Intent): string[] {
  return [intent.call && intent.tool.name, hashTarget(intent)].filter((digest) => digest !== undefined);
}

async function findDenialCause(intent: Intent): Promise<ApprovalCause | undefined> {
  for (const digest of listDenialDigests(intent)) {
    const [denial] = await listMarks(intent.task.run, { topic: "denial", digest, limit: 1 });
    if (denial) return { code: "denied_before", text: `${denial.note} in this conversation, in ${denial.run}.` };
  }
  return undefined;
}

async function findSource({ task: { run, state }, call }: Intent): Promise<string | undefined> {
  // An agent that works alone is sent the user's own words, and no model has written them.
  if (!call && state.thread === ENTRY_THREAD) return run.state.start.chat ? undefined : run.state.start.outside;
  return findOutsideText(run, call ? call.outside : state.outsideInBrief);
}

async function findOutsideCause(intent: Intent): Promise<ApprovalCause | undefined> {
  const { task, tool, args } = intent;
  if (!tool.sendsAnyUrl && !(changesOutside(tool) && tool.approval === undefined)) return undefined;
  const source = await findSource(intent);
  if (source === undefined) return undefined;
  const steered = `This may have been steered by outside text: ${source}.`;
  if (!tool.sendsAnyUrl) return { code: "outside_text", text: steered };
  if (await isKnownUrl(task.run, String(args.url))) return undefined;
  return { code: "outside_text", text: `A model wrote this URL, and a URL can carry data out. ${steered}` };
}

/** Returns undefined when the intent needs no approval, or has it. */
export async function findApprovalRequest(versions: Versions, repeat?: Repeat): Promise<ApprovalRequest | undefined> {
  const { all, unreadable } = versions;
  const [intent] = all;
  const { task, call, tool, args, request } = intent;
  const found: (ApprovalCause | undefined)[] = [repeat && toApprovalCause(repeat)];
  for (const version of all) found.push(await findGateCause(version), await findOutsideCause(version));
  if (unreadable) found.push({ code: "files_changed", text: unreadable });
  const mayBeDenied =
    writesOutside(tool) || all.some((one) => findApprovalRule(task.run.team, one.task.member, one.tool));
  if (mayBeDenied || tool.sendsAnyUrl) found.push(await findDenialCause(intent));
  const causes = [...new Map(found.flatMap((cause) => (cause ? [[cause.text, cause]] : []))).values()];

  throwIfChanged(intent);
  // An approval with a change covers the changed call alone, and never the one that was asked about.
  const changes = listChanges(call).length;
  const exact = sha256(JSON.stringify([request ?? tool.action, args, ...(changes > 0 ? [changes] : [])]));
  const asked = (call ?? task.state).pendings.filter(({ subject, decision }) =>
    decision?.arguments
      ? decision.covers === hashChange(intent)
      : subject.startsWith(exact) && decision?.verdict !== "void",
  );
  const subject = exact + (repeat?.subject ?? "");
  // Once a person has been asked, their decision is needed, even if the cause has gone.
  const last = asked.at(-1);
  if (last && last.decision?.verdict !== "approved" && (last.decision || !repeat)) {
    return { subject: last.subject, causes: last.pending.causes ?? causes, repeat };
  }
  const isApproved = asked.some(
    (one) => one.decision?.verdict === "approved" && (!repeat || one.subject.endsWith(repeat.subject)),
  );
  return causes.length === 0 || isApproved ? undefined : { subject, causes, repeat };
}

/** Waits for a person. It returns undefined if they approve, and otherwise what the model is told. */
export async function askApproval({ all }: Versions, asked: ApprovalRequest): Promise<ToolResult | undefined> {
  const [intent] = all;
  const { task, call, tool, args, request } = intent;
  const { subject, causes, repeat } = asked;
  const terms = all.map((one) => one.tool.approval).find((approval) => typeof approval === "object");
  const rule = causes.map(({ text }) => text).join(" Also: ");
  // A call that has been sent keeps its arguments, as it does its idempotency key.
  const input_schema = call?.sends === 0 ? intent.schema : undefined;
  const ask = { kind: "approval", tool: tool.name, arguments: args, request, rule, causes, input_schema } as const;
  const { verdict, text } = await waitForPerson(task, call, subject, ask, {
    expiresSecs: terms?.expires_secs,
    isOutsideWrite: writesOutside(tool),
    hasPassedRails: changesOutside(tool),
  });
  if (verdict === "approved") return undefined;

  // An expiry is remembered like a denial. Otherwise a model could get round a person by waiting.
  const [ledger] = await findLedgers(task.run);
  const note = `A call of ${tool.name} was ${verdict === "expired" ? "not approved in time" : "denied"}`;
  for (const digest of listDenialDigests(intent)) {
    await markOnce(task.run, { ledger, topic: "denial", digest, call: getIntentKey(intent), note });
  }
  if (repeat && verdict !== "expired") {
    const answer = task.state.tool ? answerDeniedStep(intent, repeat) : describeDeniedRepeat(task, repeat, text);
    if (answer) return answer;
  }
  if (verdict !== "expired") {
    const why = text ? ` Their reason: ${text}` : "";
    return { ok: false, refused: "denied", rule, text: `A person denied this call, so it was not made.${why}` };
  }
  const { alias } = task.member;
  const message = `Nobody approved the call of ${tool.name} by ${alias} in ${terms?.expires_secs} s, so it was not made.`;
  const reason = { code: "approval_expired", member: alias, message };
  const ends = terms?.on_expiry === "fail" ? ({ status: "failed", reason } as const) : undefined;
  return { ok: false, refused: "expired", rule, text: `The approval expired. ${message}`, ends };
}
