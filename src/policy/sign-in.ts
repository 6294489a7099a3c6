import { DeptError } from "../base/errors.ts";
import { getSignInKey } from "../definitions/compile/sign-in.ts";
import { findSlots, getConnectCommand, type OwnedSlot } from "../definitions/compile/slots.ts";
import type { Ask, Decision, SignInAsk, ToolResult } from "../journal/events.ts";
import { type CallState, listCalls, type PendingState } from "../journal/state.ts";
import { SignInNeeded } from "../net/token-errors.ts";
import { waitForPerson } from "./pendings.ts";
import type { Task } from "./task.ts";

/** Some work that sends these slots' tokens: a call, or with no call the task itself. */
export interface SlotUser extends Pick<Ask, "tool" | "arguments"> {
  task: Task;
  call?: CallState;
  slots: OwnedSlot[];
}

export class SignInDeclined extends DeptError {
  constructor(ask: SignInAsk, { text }: Decision) {
    const summary = `The slot ${ask.slot} of ${ask.agent} needs a sign-in, which was declined${text ? `: ${text}` : "."}`;
    super("unavailable", summary, `A person can sign in with \`${getConnectCommand(ask)}\`.`);
  }
}

/** `dept connect` signs in on the terms of the files, which a run that began earlier does not have. */
function describeChange({ run }: Task, { agent, slot: ref, id }: SignInAsk): string {
  const [slot] = findSlots(run.currentFiles().agents.get(agent)?.value.credential_slots, ref);
  if (slot && getSignInKey({ ...slot, owner: agent }).id === id) return "";
  return ` The slot has changed in the files since, so also run \`dept resume ${run.state.start.run_id} --repin\`.`;
}

async function wait(
  { task, call, tool, arguments: args }: SlotUser,
  subject: string,
  sign_in: SignInAsk,
  rule?: string,
): Promise<void> {
  const findDecision = async (): Promise<Decision | undefined> => {
    const { signedIn } = (await task.run.vault.read(sign_in.id)) ?? {};
    return signedIn && signedIn.at !== sign_in.after
      ? { verdict: "signed_in", by: signedIn.by, at: new Date(signedIn.at).toISOString() }
      : undefined;
  };
  const ask = { kind: "sign_in", tool, arguments: args, rule, sign_in } as const;
  const decision = await waitForPerson(task, call, subject, ask, { findDecision });
  if (decision.verdict === "denied") throw new SignInDeclined(sign_in, decision);
}

/** Waits until a person has signed in. A task that has been declined one does not ask for it again. */
export async function waitForSignIn(user: SlotUser, { ask, rule }: SignInNeeded): Promise<void> {
  const { task, call } = user;
  const isDeclined = ({ pending: { sign_in }, decision }: PendingState): boolean =>
    sign_in?.id === ask.id && sign_in.after === ask.after && decision?.verdict === "denied";
  const declined = [task.state, ...listCalls(task.state)].flatMap(({ pendings }) => pendings).find(isDeclined);
  if (declined?.decision) throw new SignInDeclined(ask, declined.decision);
  await wait(user, `sign in ${(call ?? task.state).pendings.length}`, ask, rule + describeChange(task, ask));
}

/** Takes up the wait that an earlier pass began, so that its decision holds whatever the tokens are by now. */
export async function resumeSignIn(user: SlotUser): Promise<void> {
  const ids = user.slots.flatMap((slot) => (slot.oauth ? getSignInKey(slot).id : []));
  const { pendings } = user.call ?? user.task.state;
  const last = pendings.findLast(({ pending }) => ids.includes(pending.sign_in?.id ?? ""));
  const { sign_in, rule } = last?.pending ?? {};
  if (last && sign_in && last.decision?.verdict !== "void") await wait(user, last.subject, sign_in, rule);
}

/** For work that has no effect: it is done again after each sign-in that it needed. Throws SignInDeclined. */
export async function withSignIn<T>(user: SlotUser, work: (isRepeat: boolean) => Promise<T>): Promise<T> {
  await resumeSignIn(user);
  for (let isRepeat = false; ; isRepeat = true) {
    try {
      return await work(isRepeat);
    } catch (error) {
      if (!(error instanceof SignInNeeded)) throw error;
      await waitForSignIn(user, error);
    }
  }
}

/** What the model is told of a call whose sign-in was declined. Any other error is thrown on. */
export function refuseCall(error: unknown): ToolResult {
  if (!(error instanceof SignInDeclined)) throw error;
  return { ok: false, refused: "denied", unauthorized: true, text: `The call was not made. ${error.summary}` };
}
