import { z } from "zod";
import { name, object } from "./common.ts";
import { form } from "./form.ts";
import { joinKeys, type KitKeys } from "./kit-keys.ts";
import { gates } from "./tool.ts";

export const fileAccess = z.enum(["read", "write"]);

const ACCESS_LABELS = { "": "None", read: "It may read them", write: "It may read and write them" };
const section = { title: "Workspace", about: "Files of its own in each conversation, Git, and a terminal." };

/** A workspace is a member's own folder. A coding agent works in one too, so it belongs to no one kit. */
export function createWorkspaceSchema<Kit extends KitKeys>(kits: readonly Kit[]) {
  return object({
    access: fileAccess
      .optional()
      .describe("Whether it may change its files. Default read.")
      .meta(form("Access", { labels: ACCESS_LABELS })),
    shared: z
      .array(name)
      .max(16)
      .optional()
      .describe("Shared folders in dept.yaml.")
      .meta(form("Shared folders", { options: "shared_folders" })),
    max_size_mb: z
      .int()
      .min(1)
      .max(16_384)
      .optional()
      .describe("In MiB. Each file or folder counts as 4 KiB or more. Default 1024."),
    approval: gates.approval.describe(
      "Whether a push, or a write to a shared folder, waits for a person. Default: only after outside text.",
    ),
    ...joinKeys(kits, "workspaceKeys"),
  })
    .optional()
    .describe("Gives the agent files of its own in each context.")
    .meta(form("Its own files", { section, switchKey: "access" }));
}
