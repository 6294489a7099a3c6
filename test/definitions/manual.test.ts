import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { agentSchema } from "../../src/definitions/schemas/agent.ts";
import { projectSchema } from "../../src/definitions/schemas/project.ts";
import { check } from "./formats.ts";

const manual = ["files", "tools"].map((page) => readFileSync(`docs/${page}.md`, "utf8")).join("\n");

test("the manual's example files make a project with no problems", async () => {
  const files = Object.fromEntries(
    [...manual.matchAll(/```yaml\n# (\S+)\n([^`]*)```/g)].map((match) => match.slice(1)),
  );
  files["agents/reviewer.md"] = /```markdown\n([^`]*)```/.exec(manual)[1];
  const { problems, teams } = await check(files, { env: { ANTHROPIC_API_KEY: "dummy", SHOP_TOKEN: "dummy" } });

  expect(problems).toEqual([]);
  expect(teams.map(({ name }) => name)).toEqual(["billing", "reviewer", "triage"]);
});

test("the manual names every key of an agent and of the settings", () => {
  const keys = Object.keys({ ...agentSchema.shape, ...projectSchema.shape });
  expect(keys.filter((key) => !manual.includes(`\`${key}`))).toEqual(["$schema", "kind"]);
});
