import { TaskState } from "@a2a-js/sdk";
import type { Secrets } from "../../net/secrets.ts";
import { secretStage } from "../../policy/rails/text-stages.ts";
import { joinPartText } from "./parts.ts";
import type { Update } from "./task-tracker.ts";

const SENTENCE_END = /\S \S.*[.!?…]$/;

/**
 * Makes running text, with secrets masked, of what a task says while it works. Some peers send whole sentences, which
 * get a line each, and others a word at a time. A Dept says which it is.
 */
export function createProgressReader(secrets: Secrets): (update: Update) => string {
  const mask = secretStage(secrets);
  let isMidLine = false;
  return ({ $case, value }) => {
    if ($case !== "statusUpdate" || value.status?.state !== TaskState.TASK_STATE_WORKING) return "";
    const text = joinPartText(value.status.message?.parts);
    if (!text) return "";
    const kind = value.metadata?.event;
    const isLine = kind === undefined ? SENTENCE_END.test(text.slice(-200)) : kind !== "text.delta";
    const shown = `${isLine && isMidLine && kind ? "\n" : ""}${mask(text, false)}${isLine ? "\n" : ""}`;
    isMidLine = !shown.endsWith("\n");
    return shown;
  };
}
