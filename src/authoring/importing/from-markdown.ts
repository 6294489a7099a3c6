import { refuse } from "../../base/errors.ts";
import type { FrontMatter } from "../../definitions/parse/front-matter.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import type { Contents } from "./candidate.ts";
import { asText, buildManifest, describeUnusedKeys } from "./candidate.ts";
import { mapTools } from "./map-tools.ts";

const CARRIED = ["name", "description", "tools", "disallowedTools", "model", "temperature"];
const MAX_TOOL_CHARACTERS = 16_000;

/** An agent written for Claude Code or a similar tool. `slug` is the one that it will have here. */
export function fromMarkdown({ data, body }: FrontMatter, slug: string, settings: ProjectDefinition): Contents {
  if (!body) refuse("The file has no prompt.", "Write it after the front matter.");
  if (JSON.stringify([data.tools, data.disallowedTools]).length > MAX_TOOL_CHARACTERS) {
    refuse(`Its list of tools is longer than ${MAX_TOOL_CHARACTERS} characters.`, "Shorten it.");
  }
  const { keys, leftOut } = mapTools(data, slug, settings);
  const model = asText(data.model);
  const definition = {
    name: asText(data.name),
    description: asText(data.description)?.replaceAll("\\n", "\n"),
    temperature: typeof data.temperature === "number" ? data.temperature : undefined,
    ...keys,
    system_prompt: `${body}\n`,
  };
  const others = Object.keys(data).filter((key) => !CARRIED.includes(key));
  return {
    ...buildManifest(definition),
    leftOut: [
      ...leftOut,
      ...(model && model !== "inherit" ? [`The model ${model}: it uses the project's, until you give it one.`] : []),
      ...describeUnusedKeys("Front matter", others),
    ],
  };
}
