import { refuse } from "../../../base/errors.ts";
import { findLargest, listGroups } from "../../../base/lists.ts";
import { suggest } from "../../../base/suggest.ts";
import { describePlace } from "../../../definitions/check/slots.ts";
import { type CredentialSlot, headerName, type OAuthSettings } from "../../../definitions/schemas/common.ts";
import type { ApiChoice } from "../candidate.ts";
import type { Description, Operation } from "./description.ts";
import { asNode, claimName, listNodes, listStrings, type Node, toPlainText, Unusable } from "./node.ts";

/** A way to sign in. One that Dept cannot use has no `sending`. */
export interface Scheme {
  /** What `--auth` calls it. */
  name: string;
  ref: string;
  /** In a few words, for a person who chooses. */
  kind: string;
  /** What the description says of it. */
  hint?: string;
  sending?: Pick<CredentialSlot, "auth_scheme" | "header_name" | "param_name"> & { oauth?: OAuthSettings };
}

/** The schemes that go together on a request, each with the scopes that it needs. */
export type Requirement = Map<Scheme, string[]>;

type Way = Pick<Scheme, "kind" | "sending">;

const BEARER: Way = { kind: "a bearer token", sending: { auth_scheme: "bearer" } };
const BASIC: Way = { kind: "user:password", sending: { auth_scheme: "basic" } };
const OWN_WAYS = "bearer, basic, header:<name>, query:<name> or none";

function readApiKey(place: unknown, name: string): Way {
  if (place === "query" && /^[\w.[\]$-]+$/.test(name)) {
    return { kind: `a key in the query's ${name}`, sending: { auth_scheme: "query", param_name: name } };
  }
  if (!headerName.safeParse(name).success) return { kind: "a key with no valid name" };
  if (place === "cookie") {
    return { kind: `a cookie, given as ${name}=<value>`, sending: { auth_scheme: "header", header_name: "Cookie" } };
  }
  if (/^authorization$/i.test(name)) return { kind: "the whole Authorization header", sending: { auth_scheme: "raw" } };
  return { kind: `a key in the header ${name}`, sending: { auth_scheme: "header", header_name: name } };
}

/** With a flow that Dept does not run, the service still takes a token that was got in some other way. */
function readOAuth(scheme: Node, base: string | undefined): Way {
  const toUrl = (written: unknown) => (typeof written === "string" ? URL.parse(written, base)?.href : undefined);
  const flows = asNode(scheme.flows);
  const code = asNode(scheme.flow === "accessCode" ? scheme : flows.authorizationCode);
  const client = asNode(scheme.flow === "application" ? scheme : flows.clientCredentials);
  const issuer = /^(.*)\/\.well-known\/[\w-]+$/.exec(toUrl(scheme.openIdConnectUrl) ?? "")?.[1];
  const byPerson = { authorize_url: toUrl(code.authorizationUrl), token_url: toUrl(code.tokenUrl) };
  const kind = "OAuth, where a person signs in";
  if (issuer) return { kind, sending: { oauth: { issuer } } };
  if (byPerson.authorize_url && byPerson.token_url) return { kind, sending: { oauth: byPerson } };
  const token_url = toUrl(client.tokenUrl);
  return token_url ? { kind: "OAuth client credentials", sending: { oauth: { token_url } } } : BEARER;
}

function readWay(scheme: Node, base: string | undefined): Way {
  const type = toPlainText(scheme.type === "http" ? scheme.scheme : scheme.type, 40);
  if (/^bearer$/i.test(type)) return BEARER;
  if (/^basic$/i.test(type)) return BASIC;
  if (type === "apiKey") return readApiKey(scheme.in, toPlainText(scheme.name, 100));
  return type === "oauth2" || type === "openIdConnect" ? readOAuth(scheme, base) : { kind: type || "no known kind" };
}

/** By the names that the description has for them. `base` is what their relative URLs start from. */
export function readSchemes({ root, references }: Description, base?: string): Map<string, Scheme> {
  const declared = Object.entries(asNode(root.securityDefinitions ?? asNode(root.components).securitySchemes));
  const refs = new Set<string>();
  return new Map(
    declared.map(([key, written]) => {
      const named = { name: toPlainText(key, 100), ref: claimName(key, refs) };
      try {
        const scheme = references.resolve(written);
        return [key, { ...named, hint: toPlainText(scheme.description, 200), ...readWay(scheme, base) }];
      } catch (error) {
        if (!(error instanceof Unusable)) throw error;
        return [key, { ...named, kind: "a scheme that cannot be read" }];
      }
    }),
  );
}

/** A token in a header is the simplest to set up and the least likely to be logged, so it comes first. */
function rank(requirement: Requirement): number {
  const order = ["bearer", "raw", "header", "oauth", "basic", "query"];
  const ranks = [...requirement.keys()].map(({ sending }) => order.indexOf(sending?.auth_scheme ?? "oauth"));
  return Math.max(...ranks) + requirement.size * order.length;
}

function findScheme(given: string, declared: Scheme[]): Scheme {
  const found =
    declared.find(({ name }) => name === given) ??
    declared.find(({ name }) => name.toLowerCase() === given.toLowerCase());
  if (found?.sending) return found;
  const [, place, name = ""] = /^(header|query):(.+)$/.exec(given) ?? [];
  const way = given === "bearer" ? BEARER : given === "basic" ? BASIC : place ? readApiKey(place, name) : undefined;
  if (way?.sending)
    return { name: given, ref: claimName(name || (given === "basic" ? "login" : "token"), new Set()), ...way };
  const usable = declared.flatMap((scheme) => (scheme.sending ? scheme.name : []));
  const remedy = usable.length > 0 ? `${suggest(given, usable)} Or use` : "Use";
  // It is not quoted, since it may be the key itself.
  refuse("--auth names no way to sign in that Dept can use.", `${remedy} ${OWN_WAYS}. For OAuth, give --issuer.`);
}

function listChosen({ auth = [], issuer }: ApiChoice, declared: Scheme[]): Scheme[] {
  const named = auth.filter((one) => one !== "none" && !(issuer && one === "oauth"));
  const chosen = named.map((one) => findScheme(one, declared));
  if (issuer === undefined) return chosen;
  if (!/^https?:\/\/[^\s@?#]+$/.test(issuer))
    refuse("The issuer is not a plain URL.", "Write it as https://host/path.");
  return [
    ...chosen,
    { name: "oauth", ref: "oauth", kind: "OAuth, where a person signs in", sending: { oauth: { issuer } } },
  ];
}

export interface Security {
  declared: Scheme[];
  find(operation: Operation): Requirement;
}

export function chooseSecurity(api: Description, choice: ApiChoice, base?: string): Security {
  const schemes = readSchemes(api, base);
  const declared = [...schemes.values()];
  const chosen = listChosen(choice, declared);
  const isOwn = chosen.some((scheme) => !declared.includes(scheme)) || choice.auth?.includes("none");
  // Many descriptions declare a scheme, and never say where it applies.
  const isApplied = [api.root, ...api.operations.map(({ node }) => node)].some(({ security }) => security);
  const fallback = isApplied ? api.root.security : [...schemes.keys()].map((key) => ({ [key]: [] }));
  const toRequirement = (written: Node): Requirement => {
    const needs = Object.entries(written).map(([key, scopes]): [Scheme, string[]] => [
      schemes.get(key) ?? { name: key, ref: key, kind: `${toPlainText(key, 60)}, which is not declared` },
      listStrings(scopes).map((scope) => toPlainText(scope, 200)),
    ]);
    // Two schemes that go in one place cannot both be meant. Google lists two flows of OAuth in this way.
    const places = listGroups(needs, ([{ name, sending }]) => (sending ? describePlace(sending) : name));
    return new Map(
      places.map((rivals) =>
        findLargest(rivals, ([scheme]) => (chosen.includes(scheme) ? 2 : scheme.sending?.oauth ? 1 : 0)),
      ),
    );
  };
  return {
    declared,
    find({ node }) {
      const offered = listNodes(node.security ?? fallback).map(toRequirement);
      const keyed = offered.filter(({ size }) => size > 0);
      const isPublic = keyed.length === 0 && (Array.isArray(node.security) || !isOwn);
      if (isPublic) return new Map();
      const usable = keyed
        .filter((one) => [...one.keys()].every(({ sending }) => sending))
        .sort((a, b) => rank(a) - rank(b));
      const fitting = usable.find((one) => chosen.every((scheme) => one.has(scheme)));
      if (!isOwn && fitting) return fitting;
      // What the person chose is used even where the description does not list it, so that no other key is asked for.
      if (isOwn || chosen.length > 0) return new Map(chosen.map((scheme) => [scheme, []]));
      if (keyed.length < offered.length) return new Map();
      const kinds = [...(keyed[0]?.keys() ?? [])].map(({ kind }) => kind).join(" and ");
      throw new Unusable(`Dept cannot sign in with ${kinds}. Choose another way with --auth.`);
    },
  };
}

/**
 * A description has no say over which of the operator's keys it gets, so each variable's name starts with OPENAPI_.
 * Agents that were made together share it.
 */
export function buildSlot(scheme: Scheme, slug: string, hosts: string[], scopes: string[]): CredentialSlot {
  const { ref, sending: { oauth, ...sending } = {} } = scheme;
  const toVariable = (end: string): string => `OPENAPI_${slug}_${end}`.replaceAll(/\W+/g, "_").toUpperCase();
  if (!oauth) return { ref, env: toVariable(ref), allowed_hosts: hosts, ...sending };
  const client = { client_id_env: toVariable("client_id"), client_secret_env: toVariable("client_secret") };
  return { ref, allowed_hosts: hosts, oauth: { ...oauth, ...client, scopes: scopes.length > 0 ? scopes : undefined } };
}

export function describeSecurity({ declared }: Security, used: Scheme[], choice: ApiChoice): string[] {
  const isChosen = choice.auth !== undefined || choice.issuer !== undefined;
  if (declared.length === 0 && !isChosen) {
    return [
      "The description declares no key, so none is sent. If the API needs one, add it again with --auth bearer, or header:<name>.",
    ];
  }
  const others = declared.filter((scheme) => scheme.sending && !used.includes(scheme));
  return [
    ...used.map(({ ref, kind, hint }) => `The slot ${ref} is ${kind}.${hint ? ` The description says: ${hint}` : ""}`),
    ...(others.length > 0 && !isChosen
      ? [`Other ways to sign in, for --auth: ${others.map(({ name }) => name).join(", ")}.`]
      : []),
  ];
}
