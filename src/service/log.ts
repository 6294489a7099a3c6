import { type DestinationStream, type Logger, pino } from "pino";
import type { Worker } from "../engine/worker.ts";
import { MASK } from "../net/secrets.ts";
import { TOKEN_SHAPE } from "./tokens.ts";

export interface LogOptions {
  logLevel?: string;
  /** Takes JSON lines. Default: stderr. */
  logTo?: DestinationStream;
}

/** Every entry is masked here, whoever writes it. Tokens are kept only as hashes, so they are known by their shape. */
export function createLog(worker: Worker, { logLevel: level = "info", logTo = process.stderr }: LogOptions): Logger {
  const masked = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(masked);
    return typeof value === "string" ? worker.project.secrets().mask(value).replace(TOKEN_SHAPE, MASK) : value;
  };
  const formatters = {
    level: (label: string) => ({ level: label }),
    log: (entry: object) => Object.fromEntries(Object.entries(entry).map(([key, value]) => [key, masked(value)])),
  };
  return pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters }, logTo);
}
