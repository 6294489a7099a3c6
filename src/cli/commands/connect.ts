import { type Command, Option } from "commander";
import { refuse } from "../../base/errors.ts";
import { type Invocation, withService } from "../invocation.ts";
import { note, print, printJson, printResult, warn } from "../output.ts";
import { canAsk } from "../terminal.ts";

interface ConnectFlags {
  port?: string;
  redirectUri?: string;
  browser: boolean;
  forget?: boolean;
}

function chooseRedirectUri(
  { port, redirectUri }: ConnectFlags,
  written = "http://127.0.0.1/callback",
): string | undefined {
  if (port === undefined) return redirectUri;
  if (!/^\d{1,5}$/.test(port) || Number(port) > 65_535) refuse("--port is not a port.", "Give a number such as 8976.");
  return Object.assign(new URL(written), { port }).href;
}

async function connect(
  { operator, json }: Invocation,
  agent: string,
  slot: string,
  flags: ConnectFlags,
): Promise<void> {
  const before = await operator.signIns.get(agent, slot);
  if (before.status === "client_credentials") {
    await operator.signIns.tryClient(agent, slot);
    return printResult(
      json,
      { ...before, runs: [] },
      `The client of ${agent}/${slot} got a token. Nobody needs to sign in.`,
    );
  }
  const { signInAtTerminal } = await import("../sign-in/terminal.ts");
  const { runs, ...status } = await signInAtTerminal(operator, before, {
    redirectUri: chooseRedirectUri(flags, before.redirect_uri),
    opensBrowser: flags.browser && canAsk({ json }),
    signal: new AbortController().signal,
    show: json ? note : print,
  });
  if (!json) print(`Signed in for ${agent}. Its token goes only to ${status.hosts.join(", ")}.`);
  warn([status.note ?? [], ...runs.map(({ warnings }) => warnings)].flat());
  if (runs.length > 0) note(`Going on with ${runs.map(({ id }) => id).join(", ")}.`);
  const results = await Promise.all(runs.map((run) => (run.isLocal ? run.result() : run.snapshot())));
  if (json) return printJson({ ...status, runs: results.map(({ run_id, status }) => ({ run_id, status })) });
  for (const { run_id, status, degraded } of results) {
    const next = status === "waiting" ? `. See what for with \`dept pending ${run_id}\`.` : "";
    print(`${run_id}: ${status}${degraded ? ", degraded" : ""}${next}`);
  }
}

export function addConnect(program: Command): void {
  program
    .command("connect")
    .description("sign in to a service for one agent, by OAuth")
    .argument("<agent>", "its slug")
    .argument("<slot>", "the ref of one of its credential slots")
    .addOption(
      new Option("--port <port>", "listen there for the service's answer, and not on any free port").conflicts(
        "redirectUri",
      ),
    )
    .option("--redirect-uri <url>", "the one that is registered with the service")
    .option("--no-browser", "only print the address of the sign-in page")
    .option("--forget", "erase the slot's tokens instead")
    .action((agent: string, slot: string, flags: ConnectFlags, command: Command) =>
      withService(command, async (invocation) => {
        if (!flags.forget) return connect(invocation, agent, slot, flags);
        await invocation.operator.signIns.forget(agent, slot);
        const text = `Erased the tokens of ${agent}/${slot}. To end the grant too, revoke it at the service.`;
        printResult(invocation.json, { agent, slot, removed: true }, text);
      }),
    );
}
