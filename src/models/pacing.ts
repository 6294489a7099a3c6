import { splitModel } from "../definitions/providers/providers.ts";

/** A provider that asks for a longer wait than this is treated as unavailable. */
export const MAX_WAIT_MS = 60_000;

/** What providers have said with Retry-After. It is shared by every run in the process. */
export class Pacing {
  readonly #busyUntil = new Map<string, number>();
  readonly #downUntil = new Map<string, number>();

  /** A short wait holds back the whole provider. A long one marks only that model as down, for a minute. */
  note(model: string, retryAfterMs: number): void {
    const now = Date.now();
    const [provider] = splitModel(model);
    if (retryAfterMs > MAX_WAIT_MS) this.#downUntil.set(model, now + MAX_WAIT_MS);
    else this.#busyUntil.set(provider, Math.max(this.#busyUntil.get(provider) ?? 0, now + retryAfterMs));
  }

  isDown(model: string): boolean {
    return (this.#downUntil.get(model) ?? 0) > Date.now();
  }

  /** How long a new call must wait. The jitter keeps waiting calls from arriving together. */
  waitMs(model: string): number {
    const left = (this.#busyUntil.get(splitModel(model)[0]) ?? 0) - Date.now();
    return left > 0 ? left + 10 + Math.random() * Math.min(2000, 200 + left / 4) : 0;
  }
}
