import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { DeptError, isStoreError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { Seal } from "../../net/seal.ts";
import { EVERY_ROLE } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

const POLL_MS = 100;
const PATIENCE_MS = 10_000;
const MAX_ANSWER_LENGTH = 2 ** 20;

function refuseRepeat(summary: string): never {
  throw new DeptError("unavailable", summary, "Look at how things stand before you ask for it again.");
}

export function bindActions(scope: Scope) {
  const { worker } = scope;
  const { actions } = worker.store;

  /**
   * An answer may hold a new token, so it opens only with both the project's key and the request itself. Where no key
   * can be made, as in a read-only folder, the answer is not kept.
   */
  function createSeal(identity: string): Seal | undefined {
    try {
      return new Seal(worker.project.seal.digest(Buffer.from(identity)));
    } catch {
      return undefined;
    }
  }

  async function carryOut(
    id: string,
    claim: string,
    seal: Seal | undefined,
    work: () => Promise<unknown>,
  ): Promise<unknown> {
    const answer = await work().catch(async (error) => {
      // A refusal has changed nothing, and may not hold the next time. Any other failure may have come halfway.
      if (error instanceof DeptError && !isStoreError(error)) await actions.release(id, claim).catch(() => {});
      throw error;
    });
    const json = JSON.stringify({ answer });
    // It is done, so its sender is told so even if the answer cannot be kept.
    await actions.answer(id, seal && json.length <= MAX_ANSWER_LENGTH ? seal.encrypt(json) : "").catch(() => {});
    return answer;
  }

  return {
    /** Does the work once for each principal's `request`, which includes its key. A repeat gets the first answer, as JSON. */
    once: allow(scope, EVERY_ROLE, async (request: unknown, work: () => Promise<unknown>) => {
      const identity = JSON.stringify([scope.name, scope.role, request]);
      const [id, claim, seal] = [sha256(identity), randomUUID(), createSeal(identity)];
      const deadline = performance.now() + PATIENCE_MS;
      let action = await actions.claim(id, claim);
      while (action?.claim !== claim) {
        if (typeof action?.sealed === "string") {
          const json = seal?.decrypt(action.sealed) ?? refuseRepeat("This has been done already.");
          return JSON.parse(json).answer;
        }
        if (performance.now() > deadline)
          refuseRepeat("This was asked for before, and it is not known how that ended.");
        await sleep(POLL_MS);
        action = (await actions.find(id)) ?? (await actions.claim(id, claim));
      }
      return carryOut(id, claim, seal, work);
    }),
  };
}
