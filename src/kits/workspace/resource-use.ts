import { readdirSync, readFileSync } from "node:fs";
import type { TerminalGrant } from "./schema.ts";

const DEFAULT_PROCESSES = 512;
const DEFAULT_MEMORY_MIB = 4096;

function readStatus(pid: string): string {
  try {
    return readFileSync(`/proc/${pid}/status`, "latin1");
  } catch {
    return "";
  }
}

const readField = (status: string, key: string): number => Number(status.split(`\n${key}:`)[1]?.match(/\d+/)?.[0] ?? 0);

/**
 * Which limit a process and its descendants have passed together, if any. Linux only. In the sandbox an orphan stays a
 * descendant. They are counted, because ulimit bounds each process alone, and root's number of processes not at all.
 */
export function findExceededLimit(root: number, grant: TerminalGrant): string | undefined {
  const { max_processes = DEFAULT_PROCESSES, max_memory_mb = DEFAULT_MEMORY_MIB } = grant;
  const children = new Map<number, number[]>();
  const kibOf = new Map<number, number>();
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    const status = readStatus(pid);
    const parent = readField(status, "PPid");
    const siblings = children.get(parent) ?? [];
    siblings.push(Number(pid));
    children.set(parent, siblings);
    kibOf.set(Number(pid), readField(status, "RssAnon") + readField(status, "RssShmem") + readField(status, "VmSwap"));
  }
  const family = new Set([root]);
  for (const pid of family) for (const child of children.get(pid) ?? []) family.add(child);
  if (family.size > max_processes) return `it had more than ${max_processes} processes (max_processes in dept.yaml)`;
  const mib = [...family].reduce((sum, pid) => sum + (kibOf.get(pid) ?? 0), 0) / 1024;
  if (mib <= max_memory_mb) return undefined;
  return `it used more than ${max_memory_mb} MiB of memory (max_memory_mb in dept.yaml)`;
}
