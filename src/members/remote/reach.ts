import type { Member } from "../../definitions/team.ts";
import type { LiveRun } from "../../policy/task.ts";
import { head } from "../answer.ts";
import type { Connected } from "./peer.ts";

// The SDK is loaded only when a remote agent is reached.

export type Means = Pick<LiveRun, "egress" | "secrets">;

/** Stands for a tool's name, in a pending and among a run's actions. */
export const SEND_MESSAGE = "send_message";

const CANCEL_MS = 5000;

export const cardUrlOf = ({ agent }: Member): string => agent.remote?.card_url ?? "";

export async function reach(
  member: Member,
  { egress, secrets }: Means,
  signal: AbortSignal,
  trace?: Record<string, string>,
): Promise<Connected> {
  const { remote, credential_slots: slots } = member.agent;
  const { connect } = await import("./peer.ts");
  return connect(
    cardUrlOf(member),
    { egress, secrets, slot: slots?.find(({ ref }) => ref === remote?.auth_ref), trace },
    signal,
  );
}

/** Never throws, and gives up after a few seconds, so that a peer cannot keep a run from ending. */
export async function cancelRemote(
  member: Member,
  means: Means,
  id: string,
): Promise<{ state?: "canceled"; error?: string }> {
  const [{ asPeerError, hasCompleted }, { patiently }] = await Promise.all([
    import("./peer.ts"),
    import("./follow.ts"),
  ]);
  const limit = AbortSignal.timeout(CANCEL_MS);
  try {
    const isLate = await patiently(limit, async (signal) => {
      const { peer } = await reach(member, means, signal);
      return hasCompleted(await peer.cancelTask({ tenant: "", id, metadata: undefined }, { signal }));
    });
    return isLate ? { error: "it had completed already" } : { state: "canceled" };
  } catch (thrown) {
    const { message, circumstances } = asPeerError(thrown);
    if (circumstances.isGone) return {};
    return { error: limit.aborted ? `it was not reached in ${CANCEL_MS / 1000} s` : head(message, 300) };
  }
}
