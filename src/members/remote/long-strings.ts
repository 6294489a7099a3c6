import { randomBytes } from "node:crypto";
import type { CallInterceptor } from "@a2a-js/sdk/client";
import { isRecord } from "../../base/input-limits.ts";

const LONG = 16 * 1024;
const PLACEHOLDER_BYTES = 18;

/**
 * The SDK refuses a streamed event of over 4 MiB, which one file can pass, and has no setting for that. So each long
 * string goes through it as a placeholder, and is put back afterwards. It serves one call at a time.
 */
export class LongStrings implements CallInterceptor {
  readonly #kept = new Map<string, string>();

  /** A placeholder is base64, so it comes through as well where the SDK reads bytes. */
  swapOut(text: string): string {
    if (text.length < LONG) return text;
    const placeholder = randomBytes(PLACEHOLDER_BYTES).toString("base64");
    this.#kept.set(placeholder, text);
    return placeholder;
  }

  #restored(value: unknown): unknown {
    if (typeof value === "string") return this.#kept.get(value) ?? value;
    if (Buffer.isBuffer(value)) {
      const base64 = value.length === PLACEHOLDER_BYTES && this.#kept.get(value.toString("base64"));
      return base64 ? Buffer.from(base64, "base64") : value;
    }
    if (Array.isArray(value)) return value.map((item) => this.#restored(item));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, this.#restored(field)]));
  }

  readonly before: CallInterceptor["before"] = async () => this.#kept.clear();

  readonly after: CallInterceptor["after"] = async ({ result }) => {
    if (result && this.#kept.size > 0) Object.assign(result, { value: this.#restored(result.value) });
  };
}
