import { unescape as decode } from "node:querystring";
import { refuse } from "../base/errors.ts";
import type { Env } from "../definitions/providers/providers.ts";
import type { Host } from "../policy/host.ts";

// The SDK reads only process.env. These come from the project's environment, which has .env and stored secrets too.

export type Signal = "traces" | "metrics";

/** Where one signal goes, and how. */
export interface Destination {
  url: URL;
  headers: Record<string, string>;
  isJson: boolean;
  isGzipped: boolean;
  timeoutMs: number;
  /** Names the proxy. */
  env: Env;
  /** The paths of PEM files. */
  tls: Record<"ca" | "cert" | "key", string | undefined>;
}

const OTLP = "OTEL_EXPORTER_OTLP";
const PROTOCOLS = ["http/protobuf", "http/json"];
const NAMES_A_KEY = /auth|key|token|secret|pass/i;
const MIN_UNNAMED_KEY = 16;
const MAX_COUNT = 2 ** 30;

/** Reads `a=1,b=2`, whose parts are percent-encoded. */
export function parsePairs(list = ""): [string, string][] {
  return list.split(",").flatMap((pair): [string, string][] => {
    const at = pair.indexOf("=");
    return at > 0 ? [[decode(pair.slice(0, at).trim()), decode(pair.slice(at + 1).trim())]] : [];
  });
}

/** A positive whole number. Anything else counts as unset, as the specification asks. */
export function parseCount(text: string | undefined, fallback: number): number {
  const count = Number(text);
  return Number.isInteger(count) && count > 0 ? Math.min(count, MAX_COUNT) : fallback;
}

/** The values to mask. A short one under a plain name, as in `dataset=production`, would garble ordinary text. */
export function collectorSecrets(env: Env): string[] {
  return ["", "_TRACES", "_METRICS"]
    .flatMap((signal) => parsePairs(env[`${OTLP}${signal}_HEADERS`]))
    .filter(([name, value]) => NAMES_A_KEY.test(name) || value.length >= MIN_UNNAMED_KEY)
    .map(([, value]) => value.replace(/^(Bearer|Basic|Api-?Key|Api-Token) +/i, ""));
}

function findEndpoint({ env, settings }: Host, signal: Signal): URL {
  const base = env[`${OTLP}_ENDPOINT`]?.trim() || settings.telemetry?.endpoint || "http://localhost:4318";
  const own = env[`${OTLP}_${signal.toUpperCase()}_ENDPOINT`]?.trim();
  const address = own || base;
  // It may hold a password, so it is not quoted.
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    refuse(`The endpoint for ${signal} is not an http or https URL.`, `Check ${OTLP}_ENDPOINT.`);
  }
  const url = new URL(address);
  if (!own) url.pathname = `${url.pathname.replace(/\/$/, "")}/v1/${signal}`;
  return url;
}

/** Nothing when the signal is turned off. */
export function findDestination(host: Host, signal: Signal): Destination | undefined {
  const { env } = host;
  const upper = signal.toUpperCase();
  if (env[`OTEL_${upper}_EXPORTER`]?.trim().toLowerCase() === "none") return undefined;
  const both = (name: string): (string | undefined)[] => [env[`${OTLP}_${name}`], env[`${OTLP}_${upper}_${name}`]];
  const setting = (name: string): string | undefined =>
    both(name)
      .findLast((value) => value?.trim())
      ?.trim();
  const protocol = setting("PROTOCOL")?.toLowerCase() ?? "http/protobuf";
  if (!PROTOCOLS.includes(protocol)) {
    refuse("Dept sends OTLP only over HTTP.", `Set ${OTLP}_PROTOCOL to ${PROTOCOLS.join(" or ")}.`);
  }
  return {
    url: findEndpoint(host, signal),
    headers: Object.fromEntries(both("HEADERS").flatMap((list) => parsePairs(list))),
    isJson: protocol === "http/json",
    isGzipped: setting("COMPRESSION")?.toLowerCase() === "gzip",
    timeoutMs: parseCount(setting("TIMEOUT"), 10_000),
    env,
    tls: { ca: setting("CERTIFICATE"), cert: setting("CLIENT_CERTIFICATE"), key: setting("CLIENT_KEY") },
  };
}
