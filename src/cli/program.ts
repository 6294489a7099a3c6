import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addA2a } from "./commands/a2a/group.ts";
import { addAdd } from "./commands/add.ts";
import { addAgents } from "./commands/agents.ts";
import { addCancel } from "./commands/cancel.ts";
import { addCheck } from "./commands/check.ts";
import { addConnect } from "./commands/connect.ts";
import { addDecisions } from "./commands/decide.ts";
import { addDoctor } from "./commands/doctor.ts";
import { addEval } from "./commands/eval.ts";
import { addExport, addImport } from "./commands/export.ts";
import { addFile } from "./commands/file.ts";
import { addFork } from "./commands/fork.ts";
import { addInit } from "./commands/init.ts";
import { addLimits } from "./commands/limits.ts";
import { addMcp } from "./commands/mcp.ts";
import { addMemory } from "./commands/memory.ts";
import { addNote } from "./commands/note.ts";
import { addNotifications } from "./commands/notifications.ts";
import { addPending } from "./commands/pending.ts";
import { addPrune } from "./commands/prune.ts";
import { addRemove } from "./commands/remove.ts";
import { addResume } from "./commands/resume.ts";
import { addRun } from "./commands/run.ts";
import { addRuns } from "./commands/runs.ts";
import { addSecret } from "./commands/secret.ts";
import { addServe, addWorker } from "./commands/serve.ts";
import { addShow } from "./commands/show.ts";
import { addTest } from "./commands/test.ts";
import { addTokens } from "./commands/tokens.ts";
import { addTriggers } from "./commands/triggers.ts";
import { addUsage } from "./commands/usage.ts";

/** By their headings in --help. */
const COMMANDS = {
  "Build a team:": [
    addInit,
    addCheck,
    addDoctor,
    addTest,
    addEval,
    addAgents,
    addAdd,
    addRemove,
    addSecret,
    addConnect,
  ],
  "Decide what waits:": [addPending, addDecisions, addNotifications],
  "Run it:": [addRun, addRuns, addShow, addFile, addResume, addFork, addNote, addCancel, addTriggers],
  "Offer it to others:": [addServe, addWorker, addTokens, addLimits, addA2a, addMcp],
  "Look after the store:": [addUsage, addMemory, addPrune, addExport, addImport],
};

/** Every command and flag. Bad usage is thrown, for the caller to put into words. */
export function newProgram(): Command {
  const program = new Command("dept")
    .description("Runs teams of LLM agents that are safe to leave running.")
    .version(manifest.version)
    .option("-C, --dir <dir>", "the project's folder", ".")
    .option("--json", "print one JSON document on stdout")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  for (const [heading, adders] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program);
  }
  return program.commandsGroup("Get help:").helpCommand(true);
}
