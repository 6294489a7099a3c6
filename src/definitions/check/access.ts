import { allowPrivateRemedy, coversHost, findAddressRefusal, parseHost } from "../../base/hosts.ts";
import { suggest } from "../../base/suggest.ts";
import type { Catalog } from "../catalog.ts";
import { listResources, listSecretSources } from "../compile/programs.ts";
import { findSlots, getOAuthSettings, listRefs, listSlotVariables } from "../compile/slots.ts";
import { listPlaceholders } from "../expressions/template.ts";
import { type Report, reportRepeats, type Source, within } from "../parse/source.ts";
import { operatorKeyEnvs } from "../providers/providers.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { CredentialSlot } from "../schemas/common.ts";
import type { Variables } from "../schemas/programs.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import { checkClashes, checkSlotKeys } from "./slots.ts";

/** An agent or a department: whatever holds slots and rails. */
export type SlotOwner = Pick<AgentDefinition, "credential_slots" | "guardrails">;

const MANAGED_HEADERS =
  /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|idempotency-key)$/i;

export const isManagedHeader = (header: string): boolean => MANAGED_HEADERS.test(header);

export function checkHeaderName(header: string, report: Report): void {
  if (isManagedHeader(header)) report.error([], `Dept sets the ${header} header itself.`, "Remove it.");
}

/** Checks that a URL may be reached, and that the slot it names covers it. */
export function checkEndpoint(
  { url, auth_ref }: { url: string; auth_ref?: string | string[] },
  { credential_slots: slots = [] }: SlotOwner,
  project: ProjectDefinition,
  report: Report,
  urlKey = "url",
): void {
  const origin = /^https?:\/\/[^/\\?#]+/i.exec(url)?.[0];
  if (origin?.includes("{")) {
    report.error([urlKey], "A placeholder here could change the host.", "Use placeholders only after the first /.");
    return;
  }
  if (!origin || !URL.canParse(url) || /\s/.test(origin) || origin.includes("@")) {
    const remedy = "Write it as https://host/path, and keep any password in a credential slot.";
    report.error([urlKey], "This is not a plain http or https URL.", remedy);
    return;
  }
  const target = new URL(origin);
  const refusal = findAddressRefusal(target, project.network?.allow_private ?? []);
  if (refusal) report.error([urlKey], refusal, allowPrivateRemedy(target.host));
  for (const ref of listRefs(auth_ref)) {
    const slot = slots.find((one) => one.ref === ref);
    if (!slot) {
      const refs = slots.map((one) => one.ref);
      const remedy = `Declare it in this file's credential_slots: slots are never shared. ${suggest(ref, refs)}`;
      report.error(["auth_ref"], `There is no credential slot "${ref}" in this file.`, remedy);
    } else if (!coversHost(slot.allowed_hosts ?? [], target)) {
      const remedy = `Add "${target.host}" to the slot's allowed_hosts, or correct the URL.`;
      report.error([urlKey], `The slot "${ref}" does not cover the host ${target.host}.`, remedy);
    }
  }
  checkClashes(findSlots(slots, auth_ref), within(report, "auth_ref"));
}

/** `program` completes "... is given". */
export function checkProgramSlots(env: Variables | undefined, program: string, agent: SlotOwner, report: Report): void {
  for (const ref of listSecretSources(env).slots) {
    const [slot] = findSlots(agent.credential_slots, ref);
    if (slot?.oauth) {
      const cause = `${program} is given the slot "${ref}", whose OAuth token could not be renewed while a program holds it.`;
      report.error([], cause, "Give the program a slot with a key that lasts.");
    }
    if (slot) continue;
    const remedy = `Add {ref: ${ref}} to credential_slots, and store its key with \`dept secret set\`.`;
    report.error([], `${program} is given the slot "${ref}", which this agent does not have.`, remedy);
  }
}

function describeBoundHosts(slots: CredentialSlot[], env: string): string {
  const hosts = slots
    .flatMap(listSlotVariables)
    .flatMap(({ name, hosts }) => (name.toUpperCase() === env ? hosts : []));
  return [...new Set(hosts.map((host) => JSON.stringify(parseHost(host))))].sort().join();
}

/** By a variable's name in upper case: each set of hosts that it is bound to, with the first file that does so. */
export type Bindings = Map<string, Map<string, string>>;

export function collectBindings(owners: Source<SlotOwner>[]): Bindings {
  const bindings: Bindings = new Map();
  for (const { file, value } of owners) {
    const slots = value.credential_slots ?? [];
    for (const env of slots.flatMap(listSlotVariables).map(({ name }) => name.toUpperCase())) {
      const hosts = describeBoundHosts(slots, env);
      const files = bindings.get(env) ?? new Map();
      if (!files.has(hosts)) bindings.set(env, files.set(hosts, file));
    }
  }
  return bindings;
}

export function checkAccess(owner: SlotOwner, bindings: Bindings, catalog: Catalog, report: Report): void {
  const project = catalog.project.value;
  const slots = owner.credential_slots ?? [];
  const refs = slots.map(({ ref }) => ref);
  reportRepeats(refs, "slot ref", (index) => ["credential_slots", index, "ref"], report);

  const { keyVariables } = listResources(project, catalog.kits);
  const reserved = [
    ...operatorKeyEnvs(project),
    ...keyVariables,
    "DEPT_STORE",
    "PGPASSWORD",
    "HTTP_PROXY",
    "HTTPS_PROXY",
  ];
  slots.forEach((slot, index) => {
    const here = within(report, "credential_slots", index);
    for (const { name, path } of listSlotVariables(slot)) {
      // Upper case throughout, because Windows ignores the case of variable names.
      const env = name.toUpperCase();
      if (reserved.some((other) => other.toUpperCase() === env)) {
        const cause = `${name} is a model provider's key or another of Dept's own secrets, which no slot may name.`;
        here.error(path, cause, "Give the slot a variable of its own.");
      }
      if (name in Object.prototype) here.error(path, `${name} cannot be a slot's variable.`, "Choose another name.");
      const own = describeBoundHosts(slots, env);
      const [, rival] = [...(bindings.get(env) ?? [])].find(([hosts]) => hosts !== own) ?? [];
      if (rival) {
        const remedy = "Give each its own variable, or the same allowed_hosts.";
        here.error(path, `${name} is bound to different hosts in ${rival}.`, remedy);
      }
    }
    checkSlotKeys(slot, here);
    for (const key of ["issuer", "authorize_url", "token_url"] as const) {
      const url = getOAuthSettings(slot)[key];
      if (url !== undefined) checkEndpoint({ url }, {}, project, within(here, "oauth"), key);
    }
    checkHeaderName(slot.header_name ?? "", within(here, "header_name"));
  });
  for (const direction of ["input", "output"] as const) {
    const service = owner.guardrails?.[direction]?.http;
    if (!service) continue;
    const here = within(report, "guardrails", direction, "http");
    if (listPlaceholders(service.url).length === 0) checkEndpoint(service, owner, project, here);
    else here.error(["url"], "A rail's URL takes no placeholders.", "Write the whole URL.");
  }
}
