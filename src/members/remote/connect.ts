import { truncate } from "../../base/text.ts";
import type { Member } from "../../definitions/compile/team.ts";
import type { RemoteEnd } from "../../journal/events.ts";
import type { LiveRun } from "../../policy/task.ts";
import type { Connected } from "./peer.ts";

// The SDK is loaded only when a remote agent is reached.

export type Network = Pick<LiveRun, "egress" | "secrets">;

type Fate = { state?: RemoteEnd; error?: string };

const CANCEL_MS = 5000;

export const getCardUrl = ({ agent }: Member): string => agent.remote?.card_url ?? "";

export async function connectToMember(
  member: Member,
  { egress, secrets }: Network,
  signal: AbortSignal,
  trace?: Record<string, string>,
): Promise<Connected> {
  const { remote, credential_slots: slots } = member.agent;
  const { connect } = await import("./peer.ts");
  const slot = slots?.find(({ ref }) => ref === remote?.auth_ref);
  return connect(getCardUrl(member), { egress, secrets, slot, trace }, signal);
}

/** Never throws, and gives up after a few seconds, so that a peer cannot keep a run from ending. */
export async function cancelRemote(member: Member, network: Network, id: string): Promise<Fate> {
  const { asPeerError } = await import("./peer.ts");
  const { cancel, retryRead } = await import("./follow.ts");
  const limit = AbortSignal.timeout(CANCEL_MS);
  try {
    const state = await retryRead(limit, async (signal) =>
      cancel(await connectToMember(member, network, signal), id, signal),
    );
    return state === "completed" ? { error: "it had completed already" } : { state };
  } catch (thrown) {
    const { message, circumstances } = asPeerError(thrown);
    if (circumstances.isGone) return {};
    return { error: limit.aborted ? `it did not confirm the cancel in ${CANCEL_MS / 1000} s` : truncate(message, 300) };
  }
}
