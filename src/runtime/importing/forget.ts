import { agentCaller } from "../../journal/access-store.ts";
import { forgetSecrets } from "../stored-secrets.ts";
import type { Worker } from "../worker.ts";

export interface Forgotten {
  exposure: boolean;
  /** Those to it, with their tokens, and those that it held. */
  grants: number;
  secrets: number;
}

/** Takes away all that a later agent of this name would otherwise inherit. */
export async function forgetAgent(dir: string, worker: Worker | undefined, slug: string): Promise<Forgotten> {
  if (!worker) return { exposure: false, grants: 0, secrets: forgetSecrets(dir, slug) };
  const { access } = worker.store;
  const exposure = (await access.exposure(slug)) !== undefined;
  if (exposure) await access.hide(slug);
  const grants = [...(await access.grants({ target: slug })), ...(await access.grants({ caller: agentCaller(slug) }))];
  for (const grant of grants) await access.revoke(grant);
  const identity = await access.identity(agentCaller(slug));
  if (identity) await access.keepIdentity({ ...identity, requests_per_minute: null, max_daily_usd: null });
  return { exposure, grants: grants.length, secrets: forgetSecrets(dir, slug) };
}
