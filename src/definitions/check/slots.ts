import { isLoopbackUrl } from "../../base/hosts.ts";
import { groupBy } from "../../base/lists.ts";
import { getOAuthSettings, needsPerson } from "../compile/slots.ts";
import { type Report, within } from "../parse/source.ts";
import type { CredentialSlot } from "../schemas/common.ts";

const MANAGED_PARAMS = /^(client_(id|secret)|code(_.*)?|redirect_uri|refresh_token|response_type|state)$/;

export function describePlace({ param_name, header_name = "Authorization" }: Partial<CredentialSlot>): string {
  return param_name ? `the parameter ${param_name}` : `the header ${header_name.toLowerCase()}`;
}

/** For the slots of one request. */
export function checkClashes(slots: CredentialSlot[], report: Report): void {
  for (const [place, [first, second]] of groupBy(slots, describePlace)) {
    if (!second) continue;
    const remedy = "Name one of them, or give one another auth_scheme.";
    report.error([], `The slots "${first.ref}" and "${second.ref}" are both sent in ${place}.`, remedy);
  }
}

function checkOAuthSettings(slot: CredentialSlot, report: Report): void {
  const settings = getOAuthSettings(slot);
  const { issuer, authorize_url, token_url, client_id, client_id_env, client_secret_env, redirect_uri } = settings;
  if (authorize_url && !token_url && !issuer) {
    report.error(["authorize_url"], "authorize_url goes with token_url.", "Add token_url, or give the issuer instead.");
  }
  if (client_id && client_id_env)
    report.error(["client_id"], "The client has two ids.", "Keep client_id or client_id_env.");
  if (!client_id && !client_id_env && (client_secret_env || (token_url && !issuer))) {
    report.error([], "The client has no id.", "Register an app with the service, and add client_id or client_id_env.");
  }
  if (!needsPerson(slot) && !client_secret_env) {
    const remedy = "Add client_secret_env. If a person is to sign in, add authorize_url.";
    report.error([], "With only a token_url, the client signs in by its own secret, and it has none.", remedy);
  }
  const redirect = URL.parse(redirect_uri ?? "");
  if (redirect_uri && !(redirect && (isLoopbackUrl(redirect) || redirect.protocol === "https:"))) {
    const remedy = "Write it like http://127.0.0.1:8976/callback. The web UI has an address of its own.";
    report.error(["redirect_uri"], "This is neither an address of this machine nor an https URL.", remedy);
  }
  for (const key of ["authorize_params", "token_params"] as const) {
    for (const name of Object.keys(settings[key] ?? {}).filter((one) => MANAGED_PARAMS.test(one)))
      report.error([key, name], `Dept sets the parameter ${name} itself.`, "Remove it.");
  }
}

/** Whether the keys of one slot fit each other. */
export function checkSlotKeys(slot: CredentialSlot, report: Report): void {
  for (const [scheme, key] of [
    ["header", "header_name"],
    ["query", "param_name"],
  ] as const) {
    if ((slot.auth_scheme === scheme) === (slot[key] !== undefined)) continue;
    report.error(["auth_scheme"], `${key} and auth_scheme: ${scheme} go together.`, "Give both, or neither.");
  }
  if (!slot.oauth) return;
  if (slot.env) {
    const remedy = "Remove env. The app's own secret is named by oauth.client_secret_env.";
    report.error(["env"], "A slot with oauth gets its secret from the service, and not from a variable.", remedy);
  }
  if (slot.auth_scheme === "basic") {
    const remedy = "Remove auth_scheme. How the app's own secret is sent is oauth.client_auth.";
    report.error(["auth_scheme"], "An OAuth token is no user:password.", remedy);
  }
  if (!slot.allowed_hosts) {
    report.error(["oauth"], "A slot with oauth needs allowed_hosts.", "List the hosts that its token may be sent to.");
  }
  checkOAuthSettings(slot, within(report, "oauth"));
}
