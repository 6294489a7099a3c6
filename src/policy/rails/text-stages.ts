import type { Secrets } from "../../net/secrets.ts";

/**
 * A filter over streamed text. It holds back only what the next chunk could still turn into a match, so that it gives
 * the same text however the input is split. `isLast` flushes it.
 */
export type Stage = (chunk: string, isLast: boolean) => string;

export function secretStage(secrets: Secrets): Stage {
  let held = "";
  return (chunk, isLast) => {
    if (isLast) return secrets.mask(held + chunk);
    const masked = secrets.maskSoFar(held + chunk);
    held = masked.held;
    return masked.safe;
  };
}

export function lengthStage(maxLength: number, block: () => never): Stage {
  let length = 0;
  return (chunk) => {
    length += chunk.length - (chunk.match(/[\udc00-\udfff]/g)?.length ?? 0);
    return length > maxLength ? block() : chunk;
  };
}
