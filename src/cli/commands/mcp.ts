import type { Command } from "commander";
import { withService } from "../invocation.ts";
import { pairs } from "../options.ts";
import { note } from "../output.ts";

export function addMcp(program: Command): void {
  program
    .command("mcp")
    .description("offer an agent or a department as an MCP tool, over stdin and stdout")
    .argument("<name>", "the agent or department")
    .option("--var <name=value>", "a value for {vars.name}, in every run", pairs(String))
    .action(async (name: string, flags: { var?: Record<string, string> }, command: Command) => {
      const stopping = new AbortController();
      for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => stopping.abort());
      const { serveOverStdio } = await import("../../server/mcp/stdio.ts");
      const options = { name: name.normalize(), vars: flags.var ?? {}, signal: stopping.signal, log: note };
      await withService(command, ({ service }) => serveOverStdio(service, options));
    });
}
