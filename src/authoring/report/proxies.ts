import type { Problem } from "../../base/errors.ts";
import type { Env } from "../../definitions/providers/providers.ts";
import { findProxyFault, formatProxy, readProxySettings } from "../../net/proxy-settings.ts";

/** The proxies in use, with no login, and the hosts that are reached without them. */
export interface ProxyReport {
  http?: string;
  https?: string;
  no_proxy: string[];
}

/** Proxies are set per machine, as keys are, so one that cannot be used only warns. */
export function reportProxies(env: Env): { proxy?: ProxyReport; problems: Problem[] } {
  const { http, https, exempt } = readProxySettings(env);
  const problems = [http, https].flatMap((one): Problem[] => {
    const fault = one && findProxyFault(one);
    return fault ? [{ severity: "warning", file: ".env", line: 1, message: fault[0], remedy: fault[1] }] : [];
  });
  const [plain, secure] = [http, https].map((one) => one && formatProxy(one, false));
  return { proxy: http || https ? { http: plain, https: secure, no_proxy: exempt } : undefined, problems };
}
