import { MIMEType } from "node:util";
import { coversHost, findAddressRefusal } from "../../base/hosts.ts";
import { readUpTo } from "../../base/read-text.ts";
import type { Opened } from "../../net/egress.ts";
import { decompress } from "../../net/response-text.ts";
import { readRetryAfter } from "../../net/retry-after.ts";
import type { LiveRun } from "../../policy/task.ts";
import { type DocumentFormat, identifyFile, MEDIA_TYPES } from "../../tools/documents/formats.ts";
import type { Attempt } from "../../tools/tool.ts";
import { failed } from "../../tools/tool.ts";
import type { ResearchAgent } from "./schema.ts";

const MAX_URL_LENGTH = 2000;
const MAX_REDIRECTS = 5;
const MAX_MIB = 10;
const DEFAULT_TIMEOUT_SECS = 30;
const REDIRECTS = [301, 302, 303, 307, 308];
const ACCEPT = "text/markdown, text/html, text/plain, application/pdf, */*;q=0.5";
const TEXT = /^text\/|[/+](json|xml|yaml|toml|x-ndjson|javascript)$/;
/** What servers say when they do not know. */
const UNTYPED = /^$|\/(octet-stream|x-download|force-download)$/;

export type WebAccess = NonNullable<ResearchAgent["web_fetch"]>;

export interface Download {
  /** Where it came from, after redirects. */
  url: string;
  kind: "html" | "text" | DocumentFormat;
  charset?: string;
  bytes: Buffer;
  /** Why this is not all of it. */
  cut?: string;
}

/** A failure comes as the attempt that tells the model of it. */
type Fetched = Download | Attempt;

/** Why the agent may not read this. Egress then applies the address rules, also to what DNS answers. */
export function findRefusal(url: URL, hosts: WebAccess["allowed_hosts"], allowPrivate: string[]): string | undefined {
  if (!["https:", "http:"].includes(url.protocol)) return "Only web pages can be read, over https.";
  if (url.username || url.password) return "A URL may not hold a user name or a password.";
  if (url.href.length > MAX_URL_LENGTH) return `The URL is longer than ${MAX_URL_LENGTH} characters.`;
  if (hosts !== "public") {
    if (!coversHost(hosts, url)) return `${url.host} is not among the allowed hosts: ${hosts.join(", ")}.`;
  } else if (coversHost(allowPrivate, url)) {
    // The operator opened that host for the tools that name it, and not for whoever may browse.
    return `${url.host} is not a public host.`;
  }
  const refusal = findAddressRefusal(url, allowPrivate);
  return refusal && `${refusal} Only public hosts can be read, over https.`;
}

function discard({ body }: Opened): void {
  body.on("error", () => {}).destroy();
}

function parseContentType({ headers }: Opened): { type: string; charset?: string } {
  try {
    const { essence, params } = new MIMEType([headers["content-type"]].flat().at(-1) ?? "");
    return { type: essence, charset: params.get("charset") ?? undefined };
  } catch {
    return { type: "" };
  }
}

/** Text is left to the caller, which knows the charset that the server named. */
async function findDocumentFormat(url: string, type: string, bytes: Buffer): Promise<DocumentFormat | undefined> {
  if (type === MEDIA_TYPES.pdf) return "pdf";
  const { format } = await identifyFile({ name: new URL(url).pathname, media_type: type }, bytes);
  return format === "text" || format === "image" || format === "unreadable" ? undefined : format;
}

async function receive(url: string, response: Opened): Promise<Fetched> {
  const { status, headers, body } = response;
  const { type, charset } = parseContentType(response);
  if (status >= 300) {
    discard(response);
    const isRetryable = status === 429 || status >= 500;
    return { ...failed(`${url} answered HTTP ${status}.`), isRetryable, waitMs: readRetryAfter(headers) };
  }
  if (!Object.values(MEDIA_TYPES).includes(type) && !TEXT.test(type) && !UNTYPED.test(type)) {
    discard(response);
    return failed(`${url} is ${type}. Only HTML, PDF, Word, Excel, email and text can be read.`);
  }
  const { bytes, isTooLarge, error } = await readUpTo(decompress(body, headers), MAX_MIB * 2 ** 20);
  if (error !== undefined) return { ...failed(`${url} stopped early: ${error}`), isRetryable: true };
  const start = bytes.toString("latin1", 0, 200);
  const cut = isTooLarge ? `is larger than ${MAX_MIB} MiB` : undefined;
  const kind = await findDocumentFormat(url, type, bytes);
  if (kind) return cut ? failed(`${url} ${cut}.`) : { url, kind, bytes };
  const isHtml = /\/x?html\b/.test(type) || (UNTYPED.test(type) && /^\s*<(!doctype html|html)/i.test(start));
  return { url, kind: isHtml ? "html" : "text", charset, bytes, cut };
}

async function follow(run: LiveRun, access: WebAccess, first: string, signal: AbortSignal): Promise<Fetched> {
  let target = first;
  let from: string | undefined;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const lead = from ? `${from} redirects to ${target.slice(0, MAX_URL_LENGTH)}, which` : "The page";
    if (!URL.canParse(target, from)) return failed(`${lead} was not read. Give a whole URL, starting with https://.`);
    const url: URL = new URL(target, from);
    url.hash = "";
    const refusal = findRefusal(url, access.allowed_hosts, run.host.settings.network?.allow_private ?? []);
    if (refusal) return failed(`${lead} was not read. ${refusal}`);
    const request = { method: "GET", url: url.href, headers: { accept: ACCEPT } };
    const response = await run.egress.open(request, { isWrite: false, signal });
    if (!response.answered)
      return { ...failed(`${lead} was not read. ${response.error}`), isRetryable: !response.refused };
    const { location } = response.headers;
    if (!REDIRECTS.includes(response.status) || typeof location !== "string") return receive(url.href, response);
    discard(response);
    target = location;
    from = url.href;
  }
  return failed(`The page was not read. It redirects more than ${MAX_REDIRECTS} times.`);
}

/** A GET with no credential and no cookie. Each redirect is checked as if the model had asked for it. */
export async function download(run: LiveRun, access: WebAccess, url: string, signal: AbortSignal): Promise<Fetched> {
  const secs = access.timeout_secs ?? DEFAULT_TIMEOUT_SECS;
  const deadline = AbortSignal.timeout(Math.ceil(secs * 1000));
  signal.throwIfAborted();
  const outcome = await follow(run, access, url, AbortSignal.any([signal, deadline]));
  signal.throwIfAborted();
  return deadline.aborted ? failed(`The page did not arrive in ${secs} s.`) : outcome;
}
