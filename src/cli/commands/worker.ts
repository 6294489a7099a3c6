import type { Command } from "commander";
import { globalsOf } from "../invocation.ts";
import { exactJson, print } from "../output.ts";
import { type StayingFlags, toldToStop, withStayingFlags } from "../staying-up.ts";

export function addWorker(program: Command): void {
  const worker = program.command("worker").description("drive queued and interrupted runs, with no server");
  withStayingFlags(worker).action(async ({ drainSecs, ...flags }: StayingFlags) => {
    const { dir, json } = globalsOf(worker);
    const stopped = toldToStop();
    const { startWorker } = await import("../../service/daemon.ts");
    const close = await startWorker({ dir, ...flags });
    print(json ? exactJson({ pid: process.pid }) : "Waiting for runs.");
    await stopped;
    await close(drainSecs * 1000);
  });
}
