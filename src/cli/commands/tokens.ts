import { type Command, Option } from "commander";
import { plural } from "../../base/text.ts";
import type { Token } from "../../journal/access-store.ts";
import { ROLES, type Role } from "../../service/principal.ts";
import { type AccessFlags, readTokenTerms, withTokenFlags } from "../access-flags.ts";
import { withService } from "../invocation.ts";
import { note, print, printJson, printResult } from "../output.ts";
import { printTable } from "../table.ts";

function describeState({ revoked, expires_at }: Token): string {
  if (revoked || !expires_at) return revoked ? "revoked" : "valid";
  return Date.parse(expires_at) <= Date.now() ? "expired" : `valid until ${expires_at}`;
}

export function addTokens(program: Command): void {
  const group = program.command("tokens").description("make, list and revoke the tokens that a server takes");
  const create = group
    .command("create")
    .description("make a token, and show it once")
    .argument("<name>", "who holds it")
    .addOption(new Option("--role <role>", "what it may do").choices(ROLES).makeOptionMandatory());
  withTokenFlags(create).action((name: string, flags: AccessFlags & { role: Role }) =>
    withService(create, async ({ operator, json }) => {
      const request = { name: name.normalize(), role: flags.role, ...readTokenTerms(flags) };
      const issued = await operator.access.createToken(request);
      if (json) return printJson(issued);
      note(`Made ${issued.id} for ${issued.name}. It will not be shown again.`);
      print(issued.token);
    }),
  );
  group
    .command("list")
    .description("list tokens, without their secrets")
    .action((_flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const listed = await operator.access.listTokens();
        if (json) return printJson({ tokens: listed });
        const rows = listed.map((one) => [one.id, one.name, one.role, one.target ?? "", describeState(one)]);
        await printTable(["ID", "NAME", "ROLE", "ONLY FOR", "STATE"], rows, "There are no tokens.");
      }),
    );
  group
    .command("sign-out")
    .description("sign every browser out")
    .action((_flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const sessions = await operator.access.endSessions();
        printResult(json, { sessions }, `Ended ${plural(sessions, "session")}.`);
      }),
    );
  group
    .command("revoke")
    .description("end a token, from the next request")
    .argument("<id>", "from `dept tokens list`")
    .action((id: string, _flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        await operator.access.revokeToken(id);
        printResult(json, { id, revoked: true }, `Revoked ${id}.`);
      }),
    );
}
