import { type Part, TaskState, taskStateToJSON } from "@a2a-js/sdk";
import type { Watcher } from "../../../members/remote/follow.ts";
import { createProgressReader } from "../../../members/remote/progress.ts";
import type { TaskTracker, Update } from "../../../members/remote/task-tracker.ts";
import { type Stage, secretStage } from "../../../policy/rails/text-stages.ts";
import { EXIT } from "../../exit-codes.ts";
import { exactJson, note, oneLine, print, printJson, sanitize } from "../../output.ts";
import type { PeerLink } from "./with-peer.ts";

const EXITS: Record<string, number | undefined> = {
  failed: EXIT.failed,
  rejected: EXIT.failed,
  input_required: EXIT.waiting,
  auth_required: EXIT.waiting,
  canceled: EXIT.canceled,
};

export function getStatus({ reply, status }: TaskTracker): string {
  const state = reply ? TaskState.TASK_STATE_COMPLETED : (status?.state ?? TaskState.TASK_STATE_UNSPECIFIED);
  return taskStateToJSON(state).replace("TASK_STATE_", "").toLowerCase();
}

/** A2A has no state for work that a limit stopped, so a Dept says that beside it. */
export function getExitCode(tracker: TaskTracker): number {
  const status = getStatus(tracker);
  return status === "failed" && tracker.metadata?.status === "stopped"
    ? EXIT.stopped
    : (EXITS[status] ?? EXIT.completed);
}

function describeFile({ content, filename: name, mediaType: media_type }: Part): object {
  if (content?.$case !== "raw") return { name, media_type, url: content?.value };
  return { name, media_type, size: content.value.length, data: content.value.toString("base64") };
}

/** Shows one task: as it goes, if `isLive`, and as it stands at the end. */
export class TaskView {
  readonly #link: PeerLink;
  readonly #tracker: TaskTracker;
  readonly #isLive: boolean;
  readonly #mask: Stage;
  readonly #readProgress: (update: Update) => string;
  #streamed = "";
  #isMidLine = false;

  constructor(link: PeerLink, tracker: TaskTracker, isLive = false) {
    this.#link = link;
    this.#tracker = tracker;
    this.#isLive = isLive;
    this.#mask = secretStage(link.secrets);
    this.#readProgress = createProgressReader(link.secrets);
  }

  #endProgress(): void {
    if (this.#isMidLine) process.stderr.write("\n");
    this.#isMidLine = false;
  }

  readonly onUpdate: Watcher["onUpdate"] = (added, update) => {
    if (!this.#isLive) return;
    const progress = sanitize(this.#readProgress(update));
    if (progress) {
      process.stderr.write(progress);
      this.#isMidLine = !progress.endsWith("\n");
    }
    const { text } = this.#tracker;
    const isOnTrack = added !== undefined && this.#streamed.length + added.length === text.length;
    if (this.#link.json || added === "" || !(isOnTrack || text.startsWith(this.#streamed))) return;
    const rest = isOnTrack ? added : text.slice(this.#streamed.length);
    if (rest) this.#endProgress();
    process.stdout.write(sanitize(this.#mask(rest, false)));
    this.#streamed = text;
  };

  #printAnswer(output: string): void {
    const { answer } = this.#tracker;
    const isSame = answer.startsWith(this.#streamed);
    if (this.#streamed) print(this.#mask(isSame ? answer.slice(this.#streamed.length) : "", true));
    if (!isSame) note("The peer rewrote its answer:");
    if (output && !(this.#streamed && isSame)) print(output);
  }

  report(): void {
    const tracker = this.#tracker;
    const { secrets, json } = this.#link;
    const { taskId, contextId, files, metadata = null } = tracker;
    const status = getStatus(tracker);
    const output = secrets.mask(tracker.answer.trim());
    const said = secrets.mask(tracker.said);
    const message = said && said !== output ? said : null;
    this.#endProgress();
    if (json) {
      const ids = { task_id: taskId || null, context_id: contextId || null };
      printJson({ ...ids, status, output: output || null, message, files: files.map(describeFile), metadata });
      return;
    }
    this.#printAnswer(output);
    for (const { content, filename } of files) {
      const place = content?.$case === "url" ? `is at ${content.value}` : "is in the output of --json";
      note(oneLine(`The file ${exactJson(filename)} ${place}`));
    }
    note(oneLine(`${taskId || "A direct reply"}: ${status}${contextId && ` (context ${contextId})`}`));
    if (message) note(`It says: ${exactJson(message)}`);
    if (status === "input_required") note(oneLine(`Answer with \`dept a2a send <peer> <text> --task ${taskId}\`.`));
    if (status === "auth_required") {
      note("It waits for someone on its own side. No message can settle that.");
      note(oneLine(`Follow it with \`dept a2a tasks subscribe <peer> ${taskId}\`.`));
    }
  }
}
