import { once } from "node:events";
import { Transform } from "node:stream";
import { SdkError } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { getMessage } from "../../base/errors.ts";
import { NumberQuoter } from "../../base/exact-numbers.ts";
import type { Service } from "../../service/service.ts";
import type { McpEndpoint } from "./call.ts";
import { createMcpServer } from "./server.ts";

export interface StdioOptions {
  name: string;
  vars: Record<string, string>;
  /** Ends the serving, as the end of stdin does. */
  signal: AbortSignal;
  log(text: string): void;
}

function createEndpoint(service: Service, { name: team, vars, log }: StdioOptions): McpEndpoint {
  return {
    service,
    client: service.as({ kind: "local", team, vars, warn: (text) => log(`warning: ${text}`) }),
    team,
    isCancel: (reason) => !(reason instanceof SdkError),
    explain(error) {
      const text = service.secrets.mask(getMessage(error));
      log(`error: ${text}`);
      return text;
    },
  };
}

/** Resolves when the host has gone. Closing the service then leaves the runs at work for whoever comes back to them. */
export async function serveOverStdio(service: Service, options: StdioOptions): Promise<void> {
  const { name, log } = options;
  await service.requireTeam(name);
  service.onRest((run, status) => {
    if (status === "waiting") log(`${run} waits for a person. See \`dept pending\`.`);
    if (status === "failed" || status === "stopped") log(`${run} has ${status}. See \`dept show ${run}\`.`);
  });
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
  const endpoint = createEndpoint(service, options);
  const onerror = (error: Error): void => log(`warning: ${error.message.slice(0, 500)}`);
  const serving = serveStdio(() => createMcpServer(endpoint), { transport: new Wire(input), onerror });
  options.signal.addEventListener("abort", () => ending.abort());
  if (!options.signal.aborted) await ended;
  await serving.close();
  process.stdin.unpipe(input).pause();
}
