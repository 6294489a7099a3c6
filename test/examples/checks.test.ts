import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../rig/cli.ts";

const KEYS = [
  "OPENAI_API_KEY",
  "BRAVE_API_KEY",
  "DEPLOY_TOKEN",
  "DESK_TOKEN",
  "FORGE_TOKEN",
  "SHOP_TOKEN",
  "OPS_READ_TOKEN",
  "OPS_WRITE_TOKEN",
  "GITHUB_TOKEN",
  "GITHUB_HOOK_SECRET",
  "STRIPE_KEY",
  "SLACK_BOT_TOKEN",
  "SLACK_APP_TOKEN",
];
const env = {
  ...Object.fromEntries(KEYS.map((name) => [name, "only for the check"])),
  SMTP_URL: "smtp://127.0.0.1:2525",
};

const listFolders = (parent) =>
  readdirSync(parent, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? join(parent, entry.name) : [],
  );
const findProjects = (folder) =>
  existsSync(join(folder, "agents")) ? [folder] : listFolders(folder).flatMap(findProjects);

test.each(findProjects("examples"))("%s passes dept check with no warning, once its keys are set", async (dir) => {
  const { json } = await runCli(dir, ["check", "--json"], { env });
  // The command cannot know of an app's functions.
  const isOfFunction = ({ message }) => dir.includes("embedded") && message.includes("has no action");
  expect(json.problems.filter((problem) => !isOfFunction(problem))).toEqual([]);
});
