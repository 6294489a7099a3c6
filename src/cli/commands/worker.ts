import type { Command } from "commander";
import { type DaemonFlags, waitForStop, withDaemonFlags } from "../daemon.ts";
import { getGlobals } from "../invocation.ts";
import { exactJson, print } from "../output.ts";

export function addWorker(program: Command): void {
  const worker = program.command("worker").description("drive queued and interrupted runs, with no server");
  withDaemonFlags(worker).action(async ({ drainSecs, ...flags }: DaemonFlags) => {
    const { dir, json } = getGlobals(worker);
    const stopped = waitForStop();
    const { startWorker } = await import("../../service/daemon.ts");
    const close = await startWorker({ dir, ...flags });
    print(json ? exactJson({ pid: process.pid }) : "Waiting for runs.");
    await stopped;
    await close(drainSecs * 1000);
  });
}
