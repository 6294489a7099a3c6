import { once } from "node:events";
import { Transform } from "node:stream";
import { SdkError } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { DeptError, messageOf } from "../../base/errors.ts";
import { NumberQuoter } from "../../base/exact-numbers.ts";
import { sha256 } from "../../base/hash.ts";
import { decide } from "../../engine/decide.ts";
import { createHandle, noSuchRun } from "../../engine/run.ts";
import { startRun } from "../../engine/start.ts";
import type { Worker } from "../../engine/worker.ts";
import { eventsForCaller } from "../../service/caller-view.ts";
import type { Door } from "./door.ts";
import { serverOf } from "./server.ts";

export interface StdioOptions {
  name: string;
  vars: Record<string, string>;
  /** Ends the serving, as the end of stdin does. */
  signal: AbortSignal;
  log(text: string): void;
}

/**
 * The operator started the process, so it needs no grant. A model makes the calls, so it still meets only the runs
 * that were started this way with the same vars, and sees them as a caller would.
 */
function doorOf(worker: Worker, { name, vars, log }: StdioOptions): Door {
  const { store } = worker;
  const contextPrefix = `stdio:${sha256(JSON.stringify(Object.entries(vars).sort())).slice(0, 12)}/${name}/`;
  return {
    worker,
    name,
    async start(input, context, trace) {
      const arrival = { contextPrefix, request: { via: "mcp", trace } } as const;
      const run = await worker.use(() => startRun(worker, name, input, { context, vars }, arrival));
      for (const warning of run.warnings) log(`warning: ${warning}`);
      return run;
    },
    async get(id) {
      const row = await store.run(id);
      if (!row?.context_id.startsWith(contextPrefix)) throw noSuchRun(id);
      return createHandle(worker, row, { takeOver: worker.continueRun });
    },
    async answer(id, text) {
      if ((await store.pending(id))?.kind === "question") {
        return worker.use(() => decide(worker, id, { verdict: "answered", text, by: "mcp:stdio" }));
      }
      throw new DeptError(
        "forbidden",
        "Only a person can decide this, and not through MCP.",
        "Wait for their decision.",
      );
    },
    events: (run, options) => eventsForCaller(worker, run, options),
    isCancel: (reason) => !(reason instanceof SdkError),
    explain(error) {
      const text = worker.project.secrets().mask(messageOf(error));
      log(`error: ${text}`);
      return text;
    },
  };
}

/** Resolves when the host has gone. Closing the worker then leaves the runs at work for whoever comes back to them. */
export async function serveOverStdio(worker: Worker, options: StdioOptions): Promise<void> {
  const { name, log } = options;
  await worker.loadTeam(name);
  worker.onRest = (run, status) => {
    if (status === "waiting") log(`${run} waits for a person. See \`dept pending\`.`);
    if (status === "failed" || status === "stopped") log(`${run} has ${status}. See \`dept show ${run}\`.`);
  };
  const ending = new AbortController();
  const ended = once(ending.signal, "abort");
  // The transport closes at the end of stdin, and also when stdout breaks or a message is too large.
  class Wire extends StdioServerTransport {
    override close(): Promise<void> {
      ending.abort();
      return super.close();
    }
  }
  const quoter = new NumberQuoter();
  const input = new Transform({ transform: (chunk, _encoding, done) => done(null, quoter.addBytes(chunk)) });
  process.stdin.on("error", (error) => input.destroy(error)).pipe(input);
  const door = doorOf(worker, options);
  const onerror = (error: Error): void => log(`warning: ${error.message.slice(0, 500)}`);
  const serving = serveStdio(() => serverOf(door), { transport: new Wire(input), onerror });
  options.signal.addEventListener("abort", () => ending.abort());
  if (!options.signal.aborted) await ended;
  await serving.close();
  process.stdin.unpipe(input).pause();
}
