import { refuse } from "../../../base/errors.ts";
import { allowPrivateRemedy, findAddressRefusal } from "../../../base/hosts.ts";
import type { Description, Operation } from "./description.ts";
import { asNode, listNodes, listStrings, type Node, toPlainText, Unusable } from "./node.ts";

const isPlainUrl = (url: URL | null): url is URL =>
  url !== null && /^https?:$/.test(url.protocol) && !url.username && !url.password && !/[{}]|%7B/i.test(url.href);

const formatBase = ({ origin, pathname }: URL): string => origin + pathname.replace(/\/+$/, "");

function listWrittenServers(node: Node, { isVersion2, url }: Description): string[] {
  if (!isVersion2) {
    return listNodes(node.servers).map(({ url: template, variables }) =>
      String(template).replaceAll(/\{([^{}]*)\}/g, (whole, name) =>
        String(asNode(asNode(variables)[name]).default ?? whole),
      ),
    );
  }
  const path = typeof node.basePath === "string" ? node.basePath.replace(/^\/*/, "/") : "/";
  if (typeof node.host !== "string" || !node.host) return [path];
  const schemes = listStrings(node.schemes);
  const isPlain = schemes.length > 0 ? !schemes.includes("https") : url?.startsWith("http:");
  return [`${isPlain ? "http" : "https"}://${node.host}${path}`];
}

/** The addresses that the description, or one of its paths or operations, gives. Those with https come first. */
export function listServers(api: Description, node = api.root): string[] {
  const written = listWrittenServers(node, api);
  const urls = (written.length === 0 && node === api.root ? ["/"] : written)
    .map((one) => URL.parse(one.replace(/^\/\//, api.url ? "//" : "https://"), api.url))
    .filter(isPlainUrl)
    .map(formatBase);
  return [...new Set([...urls.filter((url) => url.startsWith("https:")), ...urls])];
}

function findOwnServer({ node, pathItem }: Operation, api: Description): string | undefined {
  return api.isVersion2 ? undefined : (listServers(api, node)[0] ?? listServers(api, pathItem)[0]);
}

export const needsBaseUrl = (api: Description): boolean =>
  listServers(api).length === 0 && api.operations.every((operation) => !findOwnServer(operation, api));

export interface Servers {
  base?: string;
  find(operation: Operation): string;
  notes: string[];
}

/** With `given`, every request goes there, so that no key goes to a host that the person did not mean. */
export function chooseServers(api: Description, given: string | undefined, allowPrivate: string[]): Servers {
  const url = given === undefined ? undefined : URL.parse(given.trim());
  if (url !== undefined && (!isPlainUrl(url) || url.search || url.hash)) {
    refuse(
      "The base URL is not a plain http or https URL.",
      "Write it as https://host/path, with no password or query.",
    );
  }
  const [written = ""] = listWrittenServers(api.root, api);
  const path = toPlainText(written.replace(/^(\w+:)?\/\/[^/]*/, "").replace(/\/$/, ""), 100);
  if (!url && needsBaseUrl(api)) {
    refuse("The description does not say where the API is.", `Give its address: --base-url https://<host>${path}`);
  }
  const [first, ...others] = listServers(api);
  const base = url ? formatBase(url) : first;
  const refusal = base && findAddressRefusal(new URL(base), allowPrivate);
  if (refusal) refuse(refusal, `${allowPrivateRemedy(new URL(base).host)} Or give another address with --base-url.`);
  const notes = [];
  if (url?.pathname === "/" && path) notes.push(`The base URL has no path, though the description's ends in ${path}.`);
  if (!url && others.length > 0) {
    notes.push(`It calls ${base}. For another server, such as ${others.slice(0, 3).join(" or ")}, give --base-url.`);
  }
  return {
    base,
    notes,
    find(operation) {
      const server = (url ? undefined : findOwnServer(operation, api)) ?? base;
      if (!server) throw new Unusable("it has no server. Give one with --base-url.");
      const refused = findAddressRefusal(new URL(server), allowPrivate);
      if (refused) throw new Unusable(`its server is refused. ${refused}`);
      return server;
    },
  };
}
