import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { open } from "dept-agents";

export const msOf = ({ user, system }) => (user + system) / 1000;

export const projectAt = (port, model) => ({
  model: `lab/${model}`,
  providers: { lab: { base_url: `http://127.0.0.1:${port}/v1` } },
  prices: { [`lab/${model}`]: { input: 1, output: 2 } },
});

/** Opens the definitions on a new SQLite file and the loopback model, and measures `work` in this process. */
export async function measure(port, { agents, departments }, work) {
  const dir = mkdtempSync(join(tmpdir(), "dept-bench-"));
  const project = projectAt(port, "bench");
  const store = join(dir, "dept.db");
  const cpuBeforeOpen = process.cpuUsage();
  const beforeOpen = performance.now();
  const dept = await open({ project, agents, departments, store, env: {} });
  const openCpuMs = msOf(process.cpuUsage(cpuBeforeOpen));
  const cpuBefore = process.cpuUsage();
  const before = performance.now();
  await work(dept);
  const cpuMs = msOf(process.cpuUsage(cpuBefore));
  const seconds = (performance.now() - before) / 1000;
  const calls = (await dept.usage()).reduce((sum, row) => sum + row.calls, 0);
  await dept.close();
  const storeBytes = statSync(store).size;
  rmSync(dir, { recursive: true });
  const openSeconds = (before - beforeOpen) / 1000;
  const peakMb = process.resourceUsage().maxRSS / 1024;
  return { calls, seconds, openSeconds, cpuMs, openCpuMs, peakMb, storeBytes };
}

export async function complete(run) {
  const { status, degraded, reason } = await run.result();
  if (status !== "completed" || degraded) throw new Error(`A run fell short: ${status}, ${reason?.message}`);
}
