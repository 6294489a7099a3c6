export const MAX_FILE_BYTES = 256 * 1024;
export const MAX_PROMPT_BYTES = 1024 * 1024;
export const MAX_ATTACHMENT_BYTES = 10 * 1024 * 1024;
export const MAX_RESULT_BYTES = 16 * 1024 * 1024;
/** For what `dept add` reads of another tool's, such as an API's description. */
export const MAX_DOCUMENT_BYTES = 32 * 1024 * 1024;
export const MAX_ATTACHMENTS = 16;
export const MAX_NESTING = 32;
export const MAX_VALUES = 200_000;

export const TOO_DEEP = `is nested more than ${MAX_NESTING} levels deep`;
export const TOO_MANY_VALUES = `holds more than ${MAX_VALUES} values`;

export const formatSize = (bytes: number): string =>
  bytes < 2 ** 20 ? `${bytes / 2 ** 10} KiB` : `${bytes / 2 ** 20} MiB`;

/** Says why a parsed value is too big to walk safely. It also ends on cycles. */
export function findExcess(root: unknown): string | undefined {
  let values = 0;
  const visit = (value: unknown, depth: number): string | undefined => {
    if (++values > MAX_VALUES) return TOO_MANY_VALUES;
    if (typeof value !== "object" || value === null) return undefined;
    if (depth > MAX_NESTING) return TOO_DEEP;
    for (const child of Object.values(value)) {
      const excess = visit(child, depth + 1);
      if (excess) return excess;
    }
    return undefined;
  };
  return visit(root, 1);
}

/** Never gives what every object inherits, such as `constructor`. */
export function getOwn<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
