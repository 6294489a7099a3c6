const DENIED_SHARE = 0.3;
const RETRIED_SHARE = 0.7;
/** For what a process sent just before it died or let go. */
const IN_TRANSIT_MS = 1000;

/**
 * Decides what waits for a person, and keeps its own record: `approved` has when and for how much each deed was
 * approved, and `calledOff` the deeds that were denied or given up. One who `isHasty` does not wait for a late write.
 */
export function personAt({ client, fleet, tools, chance, count, isHasty }) {
  const [approved, calledOff, decided, unheldSince] = [new Map(), new Set(), new Set(), new Map()];
  let asked = 0;

  const approval = ({ deed, amount }) => {
    // The first two differ, so that even a small storm has both.
    const isDenied = asked < 2 ? asked === 0 : chance("deny", deed) < DENIED_SHARE;
    asked += 1;
    if (isDenied) calledOff.add(deed);
    else approved.set(deed, { amount, at: performance.now() });
    count(isDenied ? "denied" : "approved");
    return [isDenied ? "deny" : "approve", {}];
  };

  /** That the ledger lacks a write proves nothing while a frozen worker may yet send it. */
  const mayYetArrive = ({ id, run_id }) => {
    if (fleet.isHeld(run_id) || !unheldSince.has(id)) unheldSince.set(id, performance.now());
    return performance.now() - unheldSince.get(id) < IN_TRANSIT_MS;
  };

  const resolution = (pending) => {
    const { deed } = pending.arguments;
    const isDone = tools.ledger.has(deed);
    if (!isDone && !isHasty && mayYetArrive(pending)) return undefined;
    const outcome = isDone ? "done" : isHasty || chance("retry", deed) < RETRIED_SHARE ? "retry" : "failed";
    if (outcome === "failed") calledOff.add(deed);
    count(`resolved_${outcome}`);
    return ["resolve", { outcome }];
  };

  const decide = async (pending) => {
    const decision = pending.kind === "approval" ? approval(pending.arguments) : resolution(pending);
    if (!decision) return;
    decided.add(pending.id);
    // A decision that was sent again may find that it has already been taken.
    await client.post(`/pendings/${pending.id}/${decision[0]}`, decision[1]).catch((error) => {
      if (error.status !== 409) throw error;
    });
  };

  return {
    approved,
    calledOff,
    async look() {
      const { pending } = await client.get("/pendings?limit=1000");
      await Promise.all(pending.filter(({ id }) => !decided.has(id)).map(decide));
    },
  };
}
