import { randomUUID } from "node:crypto";
import { chmodSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Replaces a file atomically, so that no reader sees half of it. With no `mode`, the umask decides. */
export function replaceFile(path: string, content: string | Buffer, mode?: number): void {
  const draft = join(dirname(path), `.${randomUUID()}`);
  try {
    writeFileSync(draft, content, { mode, flush: true });
    if (mode !== undefined) chmodSync(draft, mode);
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}
