import { refuse } from "../../base/errors.ts";
import { providerNames } from "../../definitions/providers/providers.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import type { Project } from "../../engine/project.ts";

export type Declared = NonNullable<ProjectDefinition["providers"]>[string];

/** An address, or a name with no dot. */
const NEARBY = /^([\d.]+|\[.*\]|[^.]+)$/;

/** Takes an address as servers print it: with no scheme, with no path, or with that of one request. */
export function readServerAddress(typed: string): string {
  const text = typed.trim();
  const bare = /^[a-z][\w+.-]*:\/\//i.test(text) ? undefined : URL.parse(`http://${text}`);
  const url = bare
    ? URL.parse(`${bare.port || NEARBY.test(bare.hostname) ? "http" : "https"}://${text}`)
    : URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol))
    refuse("That is not the address of a server.", "Write it like http://127.0.0.1:8080/v1.");
  if (url.username || url.password || url.search)
    refuse("The address holds a user, a password or a query.", "Leave them out, since it is written into dept.yaml.");
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  return url.origin + (url.pathname.replace(/(\/chat\/completions|\/models)?\/*$/, "") || "/v1");
}

const nameVariable = (provider: string): string => `${provider.toUpperCase().replaceAll("-", "_")}_API_KEY`;

/** A new address gets a name and a variable that nothing has, so that no key that is already here can be sent to it. */
export function declareServer({ catalog, neededKeys }: Project, baseUrl: string, hasKey: boolean): [string, Declared] {
  const { providers = {} } = catalog.project.value;
  const same = Object.entries(providers).find(([, one]) => one.base_url === baseUrl && (one.api_key_env || !hasKey));
  if (same) return same;
  const { hostname } = new URL(baseUrl);
  const label = NEARBY.test(hostname) ? "local" : hostname.split(".").at(-2);
  const stem = label && /^[a-z][a-z\d-]{1,30}$/.test(label) && !/^(scripted|dept|node)/.test(label) ? label : "server";
  const isFree = (name: string): boolean =>
    !providerNames(catalog.project.value).includes(name) &&
    !catalog.env[nameVariable(name)] &&
    !neededKeys.some((key) => key.name.toUpperCase() === nameVariable(name));
  let name = stem;
  for (let count = 2; !isFree(name); count++) name = `${stem}-${count}`;
  return [name, { base_url: baseUrl, ...(hasKey && { api_key_env: nameVariable(name) }) }];
}
