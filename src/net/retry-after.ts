export type Headers = Record<string, string | string[] | undefined>;

/** In milliseconds. The header gives seconds or a date. */
export function readRetryAfter(headers: Headers): number | undefined {
  const value = String(headers["retry-after"] ?? "").trim();
  const ms = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
