import { refuse } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { coversHost, findAddressRefusal } from "../../base/hosts.ts";
import { listAgentHosts, listRailHosts } from "../../definitions/compile/reach.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Subscriber } from "../../journal/subscription-store.ts";

const MAX_LENGTH = 4096;
/** An id is part of a key in the store, and PostgreSQL indexes none over 2,704 bytes. */
const MAX_ID_LENGTH = 256;
/** What a header can carry. */
const PRINTABLE = /^[ -~]*$/;

/** Where a caller wants to be told how a run fares. */
export interface PushConfig {
  id: string;
  url: string;
  token: string;
  authentication: { scheme: string; credentials: string } | undefined;
  /** The version of A2A that its notifications are written in. */
  version: string;
}

/** Private hosts are allowed for the agents' sake. A push must not be a caller's way round their gates. */
export function isToolsOwnHost({ project: { catalog } }: Worker, url: URL): boolean {
  const { project, agents, departments, kits } = catalog;
  if (!coversHost(project.value.network?.allow_private ?? [], url)) return false;
  return [
    ...[...agents].flatMap(([slug, { value }]) => listAgentHosts({ agent: value, slug, kits }, project.value)),
    ...[...departments.values()].flatMap(({ value }) => listRailHosts(value)),
  ].includes(url.host);
}

/** It makes no request and asks no DNS. Where a name leads is checked at each delivery. */
function checkAddress(worker: Worker, given: string): void {
  const { project } = worker;
  const url = given.length <= MAX_LENGTH && URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    refuse("That is not a URL for notifications.", "Give an https URL, with no user or password in it.");
  }
  const allowed = isToolsOwnHost(worker, url) ? [] : project.catalog.project.value.network?.allow_private;
  const refusal = findAddressRefusal(url, allowed ?? []);
  if (refusal) refuse(refusal, "Give a public https URL, or ask whoever runs this server to allow this one.");
}

/** With no id of its own, a config goes by its URL, so that sending it twice makes one. */
export function sealPushConfig(worker: Worker, config: PushConfig): Subscriber {
  const { id, url, token, authentication, version } = config;
  checkAddress(worker, url);
  const { scheme = "", credentials = "" } = authentication ?? {};
  if (id.length > MAX_ID_LENGTH) refuse("The config's id is too long.", `Use at most ${MAX_ID_LENGTH} characters.`);
  if (![id, token, scheme, credentials].every((text) => text.length <= MAX_LENGTH && PRINTABLE.test(text))) {
    const remedy = `Use at most ${MAX_LENGTH} printable ASCII characters.`;
    refuse("The config's id, token or authentication is not valid.", remedy);
  }
  if (credentials && !scheme) refuse("The credentials have no scheme.", "Name one, such as Bearer.");
  const sealed = worker.project.seal.encrypt(JSON.stringify({ url, token, authentication, version }));
  return { kind: "a2a", id: id || `push_${sha256(url).slice(0, 20)}`, settings: { sealed } };
}

/** Gives nothing when the project's key has changed since the config was made. */
export function openPushConfig({ project }: Worker, { settings }: Subscriber): Omit<PushConfig, "id"> | undefined {
  const json = project.seal.decrypt(String(settings.sealed));
  return json === undefined ? undefined : JSON.parse(json);
}
