import type { Command } from "commander";
import { plural } from "../../base/text.ts";
import type { PruneReport } from "../../service/upkeep/prune.ts";
import { parseDuration } from "../access-flags.ts";
import { getGlobals, withFolder } from "../invocation.ts";
import { print, printJson, warn } from "../output.ts";
import { countMemories } from "./memory.ts";

type Flags = { olderThan: number; dryRun?: boolean; compact?: boolean; memories?: boolean };

const REASONS: Record<keyof PruneReport["kept"], string> = {
  unfinished: "not finished",
  undelivered_news: "news that `dept serve` has yet to deliver",
  conversation: "in a conversation with an unfinished run, or an earlier one that stays",
  forks: "joined by a fork to a run that stays",
};

export function addPrune(program: Command): void {
  program
    .command("prune")
    .description("delete old finished runs, with the attachments and workspaces that only they use")
    .requiredOption("--older-than <time>", "how long ago they ended, such as 12h or 30d", parseDuration)
    .option("--memories", "also delete the memories of that age, which otherwise outlast their runs")
    .option("--dry-run", "only say what would go")
    .option("--compact", "then free the space; on SQLite, every other writer waits meanwhile")
    .action(async ({ olderThan, ...flags }: Flags, command: Command) => {
      const report = await withFolder(command, (folder) => folder.prune({ olderThanMs: olderThan * 1000, ...flags }));
      warn(report.warnings);
      if (getGlobals(command).json) return printJson(report);
      const { runs, contexts, files, definitions, workspaces, kept } = report;
      const ended = `${plural(runs, "run")} that ended before ${report.ended_before}`;
      const gone = [ended, plural(contexts, "context"), plural(files, "attachment"), plural(definitions, "definition")];
      if (flags.memories) gone.push(countMemories(report.memories));
      print(`${flags.dryRun ? "Would delete" : "Deleted"} ${gone.join(", ")} and ${plural(workspaces, "workspace")}.`);
      for (const hold of Object.keys(REASONS) as (keyof typeof REASONS)[]) {
        if (kept[hold] > 0) print(`Keeping ${plural(kept[hold], "old run")}: ${REASONS[hold]}.`);
      }
    });
}
