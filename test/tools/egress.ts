import { onTestFinished } from "vitest";
import { Egress } from "../../src/net/egress.ts";
import { Pools } from "../../src/net/pools.ts";
import { Secrets } from "../../src/net/secrets.ts";

export function send(url, allowPrivate, options, env = {}) {
  const pools = new Pools(env);
  onTestFinished(() => pools.destroy());
  const egress = new Egress(allowPrivate, new Secrets({ KEY: "dummy-key" }, [], ["KEY"]), pools);
  const defaults = { isWrite: true, timeoutMs: 60_000, maxBytes: 100, signal: new AbortController().signal };
  return egress.send({ method: "POST", url, headers: {} }, { ...defaults, ...options });
}
