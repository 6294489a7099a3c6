import type { Tool } from "./tool.ts";

/** What one of a member's kits gives it for a task. A kit is equipped again each time that the task is taken up. */
export interface Equipment {
  tools: Tool[];
  /** Added to the system prompt. It must come out the same each time, for the provider's cache. */
  instructions?: string;
  /** Says why the task cannot answer yet, in words that complete "Your answer is not accepted: ". */
  objection?(): Promise<string | undefined>;
}
