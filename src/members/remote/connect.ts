import { head } from "../../base/text.ts";
import type { Member } from "../../definitions/compile/team.ts";
import type { RemoteEnd } from "../../journal/events.ts";
import type { LiveRun } from "../../policy/task.ts";
import type { Connected } from "./peer.ts";

// The SDK is loaded only when a remote agent is reached.

export type Network = Pick<LiveRun, "egress" | "secrets">;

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
  return connect(
    getCardUrl(member),
    { egress, secrets, slot: slots?.find(({ ref }) => ref === remote?.auth_ref), trace },
    signal,
  );
}

/** Never throws, and gives up after a few seconds, so that a peer cannot keep a run from ending. */
export async function cancelRemote(
  member: Member,
  means: Network,
  id: string,
): Promise<{ state?: RemoteEnd; error?: string }> {
  const [{ asPeerError }, { cancel, retryRead: patiently }] = await Promise.all([
    import("./peer.ts"),
    import("./follow.ts"),
  ]);
  const limit = AbortSignal.timeout(CANCEL_MS);
  try {
    const state = await patiently(limit, async (signal) =>
      cancel(await connectToMember(member, means, signal), id, signal),
    );
    return state === "completed" ? { error: "it had completed already" } : { state };
  } catch (thrown) {
    const { message, circumstances } = asPeerError(thrown);
    if (circumstances.isGone) return {};
    return { error: limit.aborted ? `it did not confirm the cancel in ${CANCEL_MS / 1000} s` : head(message, 300) };
  }
}
