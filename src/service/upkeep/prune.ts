import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { getMessage } from "../../base/errors.ts";
import type { Project } from "../../engine/project.ts";
import { discard } from "../../policy/workspace/discard.ts";
import { getBinFolder, getWorkspacesFolder } from "../../policy/workspace/place.ts";
import { type Pruned, prune } from "../../store/upkeep/prune.ts";
import { withTables } from "./tables.ts";

export interface PruneOptions {
  olderThanMs: number;
  dryRun?: boolean;
  compact?: boolean;
  /** Memories of that age go too. */
  memories?: boolean;
}

export interface PruneReport extends Pruned {
  dry_run: boolean;
  ended_before: string;
  workspaces: number;
  warnings: string[];
}

/**
 * Only the workspaces of contexts that this store deletes go: any other may be another store's. They are set aside
 * at once, so that a new context of the same name starts empty, and deleted when the store is free again.
 */
export function pruneProject(project: Project, options: PruneOptions): Promise<PruneReport> {
  const { olderThanMs, dryRun = false, compact } = options;
  const { stateDir } = project.host;
  const bin = getBinFolder(stateDir);
  const cutoff = Math.max(0, Date.now() - olderThanMs);
  const warnings: string[] = [];
  const failed = (path: string, error: unknown): void =>
    void warnings.push(`${path} could not be deleted: ${getMessage(error)}.\nDelete it by hand.`);
  let workspaces = 0;
  const onContexts = (contexts: string[]): void => {
    const folders = contexts.map((context) => getWorkspacesFolder(stateDir, context));
    for (const folder of folders.filter(existsSync)) {
      try {
        if (!dryRun) {
          mkdirSync(bin, { recursive: true, mode: 0o700 });
          renameSync(folder, join(bin, randomUUID()));
        }
        workspaces += 1;
      } catch (error) {
        failed(folder, error);
      }
    }
  };
  return withTables(project, async (tables) => {
    const pruned = await prune(tables, { cutoff, dryRun, withMemories: options.memories, onContexts });
    if (!dryRun) await discard(bin).catch((error) => failed(bin, error));
    if (!dryRun && compact) await tables.compact();
    return { dry_run: dryRun, ended_before: new Date(cutoff).toISOString(), ...pruned, workspaces, warnings };
  });
}
