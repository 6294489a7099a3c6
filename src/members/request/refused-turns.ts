import type { Reason } from "../../journal/events.ts";
import type { TaskState } from "../../journal/state.ts";

// A provider that has refused a text will refuse it again, so a conversation goes on without it.

export const REFUSED = "[Left out: the model's provider refused it.]";

const ABOUT_CONTENT =
  /content.{0,12}(filter|polic|risk)|usage polic|moderation|flagged|safety|inappropriate|prohibited|data_inspection/i;
/** Some providers answer 400 for a key, an account or a setting. The same text passes once that is mended. */
const ABOUT_SET_UP =
  /api.?key|credential|authenticat|credit|billing|balance|quota|(usage|rate|spend\w*).limit|organi[sz]ation|location|region|parameter|argument supplied|temperature|max_\w*tokens|schema|(not|n't) support|unsupported|(invalid|unknown|valid) model|model.{0,80}(not found|not exist|invalid|decommissioned)/i;
const ANSWER = /: (?:HTTP (4\d\d)|the stream failed): (.*)/s;

/** It goes by the recorded reason, which every stored run has. */
function isRefusal({ code, message }: Reason): boolean {
  if (code === "content_filter") return true;
  const [, status, words = ""] = ANSWER.exec(message) ?? [];
  if (code !== "model_error" || status === "401" || status === "429") return false;
  return ABOUT_CONTENT.test(words) || ((status === "400" || status === "422") && !ABOUT_SET_UP.test(words));
}

/**
 * For a task that ended because its provider refused what it was sent: the first entry of its history that the provider
 * had not taken before. That is 0 for the brief, or else the last reply, whose results were new.
 */
export function findRefusedEntry({ outcome, history }: TaskState): number | undefined {
  if (outcome?.status !== "failed" || !outcome.reason || !isRefusal(outcome.reason)) return undefined;
  const last = history.findLastIndex((entry) => entry.role === "assistant" && entry.finish !== "filtered");
  return Math.max(0, last);
}
