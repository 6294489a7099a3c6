import type { Worker } from "../engine/worker.ts";
import { agentCaller, type Token } from "../journal/access-store.ts";
import { dailyPool } from "../journal/store.ts";
import { getTokenState } from "./tokens.ts";

/** Those who have a grant for a target, each with whether it can get in, and with its quota. */
export async function listGrantHolders({ project, store }: Worker, target: string) {
  const { access } = store;
  const opening = (await access.tokens()).filter((token) => target === (token.target ?? target));
  const showToken = (token: Token) => {
    const { id, created_at, expires_at } = token;
    return { id, created_at, expires_at, is_for_all: token.target === null, state: getTokenState(token) };
  };
  return Promise.all(
    (await access.grants({ target })).map(async ({ caller }) => {
      const identity = await access.identity(caller);
      const tokens = opening.filter(({ name }) => name === caller).map(showToken);
      const canCall = caller.startsWith(agentCaller("")) || tokens.some(({ state }) => state === "valid");
      const pool = dailyPool(Date.now(), caller);
      return {
        caller,
        state: canCall ? ("valid" as const) : (tokens.at(-1)?.state ?? ("revoked" as const)),
        tokens,
        vars: identity?.vars ?? {},
        max_daily_usd: project.getQuota(identity).value,
        has_own_quota: typeof identity?.max_daily_usd === "number",
        used_today_usd: await store.spent(pool),
        assumed_today_usd: await store.assumed(pool),
      };
    }),
  );
}
