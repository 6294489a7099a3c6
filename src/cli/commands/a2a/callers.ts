import type { Command } from "commander";
import { describeQuota } from "../../../base/quota-words.ts";
import { agentCaller } from "../../../service/principal.ts";
import { type AccessFlags, readLimits, readTokenTerms, withTokenFlags } from "../../access-flags.ts";
import { withService } from "../../invocation.ts";
import { note, print, printJson, printResult } from "../../output.ts";
import { printTable } from "../../table.ts";

interface Who {
  callerAgent?: string;
  external?: string;
}

function requireOne(command: Command, ...named: (string | undefined)[]): void {
  if (named.filter((name) => name !== undefined).length === 1) return;
  command.error("Name one caller, with --caller-agent <slug> or --external <label>.");
}

export function addCallers(a2a: Command): void {
  const group = a2a.command("callers").description("say who may call an agent or a department");
  const about = (verb: string, description: string): Command =>
    group
      .command(verb)
      .description(description)
      .argument("<name>", "the agent or department that is called")
      .option("--caller-agent <slug>", "an agent of this project")
      .option("--external <label>", "someone outside it");

  withTokenFlags(about("add", "grant one caller this target; someone outside gets a token")).action(
    (name: string, flags: Who & AccessFlags, command: Command) => {
      const agent = flags.callerAgent?.normalize();
      const external = flags.external?.normalize();
      requireOne(command, agent, external);
      if (agent !== undefined && (flags.var || flags.expiresIn))
        command.error("--var and --expires-in go with --external.");
      const grantee =
        external === undefined
          ? { agent: agent as string, ...readLimits(flags) }
          : { external, ...readTokenTerms(flags) };
      return withService(command, async ({ operator, json }) => {
        const grant = await operator.access.addGrant(name.normalize(), grantee);
        if (!(await operator.access.findExposure(grant.target))) {
          note(`warning: ${name} is not exposed yet. Run \`dept a2a exposure enable ${name}\`.`);
        }
        if (json) return printJson(grant);
        note(`${grant.caller} may call ${name}.${grant.token ? " Its token will not be shown again." : ""}`);
        if (grant.earlier_daily_usd !== undefined) note(describeQuota(grant));
        if (grant.token) print(grant.token);
      });
    },
  );
  group
    .command("list")
    .description("list grants")
    .argument("[name]", "only those for this agent or department")
    .action((name: string | undefined, _flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const callers = await operator.access.listGrants({ target: name?.normalize() });
        if (json) return printJson({ callers });
        const rows = callers.map(({ target, caller }) => [target, caller]);
        await printTable(["TARGET", "CALLER"], rows, "There are no grants.");
      }),
    );
  about("revoke", "end a grant and its tokens, from the next request")
    .argument("[caller]", "as `dept a2a callers list` names it")
    .action((name: string, listed: string | undefined, { callerAgent, external }: Who, command: Command) => {
      requireOne(command, listed, callerAgent, external);
      const caller = listed ?? external ?? agentCaller(callerAgent ?? "");
      const grant = { target: name.normalize(), caller: caller.normalize() };
      return withService(command, async ({ operator, json }) => {
        await operator.access.revokeGrant(grant);
        printResult(json, { ...grant, revoked: true }, `${grant.caller} may no longer call ${name}.`);
      });
    });
}
