import { type Artifact, type Message, TaskState } from "@a2a-js/sdk";
import type { Secrets } from "../../net/secrets.ts";
import { secretStage } from "../../policy/rails/text-stages.ts";
import { joinPartText, joinThoughts } from "./parts.ts";
import type { Update } from "./task-tracker.ts";

const SENTENCE_END = /\S \S.*[.!?…]$/;

function listHolders({ $case, value }: Update): (Artifact | Message | undefined)[] {
  if ($case === "message") return [value];
  if ($case === "artifactUpdate") return [value.artifact];
  return [...($case === "task" ? (value.artifacts ?? []) : []), value.status?.message];
}

/** Gives the thoughts that an update adds. A snapshot holds all of them again, so what has been read is counted. */
function createThoughtReader(): (update: Update) => string {
  const lengths = new Map<string, number>();
  return (update) => {
    const isAdded = update.$case === "artifactUpdate" ? update.value.append : update.$case === "statusUpdate";
    const thoughts = listHolders(update).map((holder) => {
      const text = joinThoughts(holder?.parts);
      if (!holder || !text) return "";
      const id = "artifactId" in holder ? holder.artifactId : holder.messageId;
      const read = lengths.get(id) ?? 0;
      lengths.set(id, isAdded ? read + text.length : Math.max(read, text.length));
      return isAdded ? text : text.slice(read);
    });
    return thoughts.join("");
  };
}

/**
 * Makes running text, with secrets masked, of what a task thinks, and says while it works. Some peers send whole
 * sentences, which get a line each, and others a word at a time. A Dept says which it is.
 */
export function createProgressReader(secrets: Secrets): (update: Update) => string {
  const mask = secretStage(secrets);
  const readThoughts = createThoughtReader();
  let isMidLine = false;
  return (update) => {
    const { $case, value } = update;
    const isWorking = $case === "statusUpdate" && value.status?.state === TaskState.TASK_STATE_WORKING;
    const text = readThoughts(update) + (isWorking ? joinPartText(value.status?.message?.parts) : "");
    if (!text) return "";
    const kind = value.metadata?.event;
    const isLine = kind === undefined ? SENTENCE_END.test(text.slice(-200)) : kind !== "text.delta";
    const shown = `${isLine && isMidLine && kind ? "\n" : ""}${mask(text, false)}${isLine ? "\n" : ""}`;
    isMidLine = !shown.endsWith("\n");
    return shown;
  };
}
