import { relative, resolve } from "node:path";
import { type Command, Option } from "commander";
import type { Scaffold } from "../../authoring/start/scaffold.ts";
import { TEMPLATE_REQUESTS, TEMPLATES, type Template } from "../../authoring/start/templates.ts";
import { getGlobals } from "../invocation.ts";
import { note, print, printJson } from "../output.ts";

const quoted = (path: string): string => (/^[\p{L}\p{N}_./\\:-]+$/u.test(path) ? path : `"${path}"`);

function describe(dir: string, template: Template, { created, kept }: Scaffold): string {
  const folder = relative(".", dir);
  const listed = (verb: string, files: string[]): string[] =>
    [...new Set(files.map((file) => file.replace(/^(\.schemas\/).*/, "$1")))].map((file) => `  ${verb} ${file}`);
  const run = `dept run ${template} "${TEMPLATE_REQUESTS[template]}"`;
  return [
    `The ${template} template, in ${dir}:`,
    ...listed("created", created),
    ...listed("kept   ", kept),
    "",
    "Next:",
    ...(folder ? [`  cd ${quoted(folder.startsWith("..") ? dir : folder)}`] : []),
    "  dept check",
    "  dept test",
    ...(created.includes("scripted/demo.yaml")
      ? ["", "Try it with no key, on scripted replies:", `  ${run} --model scripted/demo`]
      : []),
    "",
    "For a real model, copy .env.example to .env and fill in one key. Then try the key, and talk to the team:",
    "  dept doctor",
    `  dept run ${template}`,
  ].join("\n");
}

export function addInit(program: Command): void {
  const choice = "a support hub, a pipeline that writes, peers that report, or a workflow that sorts messages";
  program
    .command("init")
    .description("create a project from a template")
    .argument("[dir]", "where to create it", ".")
    .addOption(new Option("-t, --template <name>", choice).choices(TEMPLATES).default("support"))
    .action(async (folder: string, { template }: { template: Template }, command: Command) => {
      const globals = getGlobals(command);
      const dir = resolve(globals.dir, folder);
      const files = (await import("../../authoring/start/scaffold.ts")).scaffold(dir, template);
      if (files.kept.includes(".gitignore")) note("Your .gitignore is unchanged. Make sure that it lists .env.");
      if (globals.json) printJson({ dir, template, ...files });
      else print(describe(dir, template, files));
    });
}
