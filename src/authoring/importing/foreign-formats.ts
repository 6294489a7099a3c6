import { isRecord } from "../../base/input-limits.ts";

type Fields = Record<string, unknown>;

const has = (value: unknown, ...keys: string[]): boolean => isRecord(value) && keys.every((key) => key in value);
const hasEntry = (value: unknown, ...keys: string[]): boolean =>
  typeof value === "object" && Object.values(value ?? {}).some((entry) => has(entry, ...keys));

const REWRITE = "Write it as a manifest, with its instructions as system_prompt.";
const CONVERT = "Convert it to OpenAPI 2 or 3, and add that.";

const FORMATS: [name: string, remedy: string, matches: (document: Fields) => boolean][] = [
  ["a CrewAI file of agents", REWRITE, (one) => [one, one.agents].some((all) => hasEntry(all, "role", "goal"))],
  ["a CrewAI file of tasks", "Write them as a department's steps.", (one) => hasEntry(one, "expected_output")],
  ["a Docker Agent (cagent) file", REWRITE, ({ agents }) => hasEntry(agents, "instruction") || has(agents, "root")],
  ["a Google ADK agent", REWRITE, (one) => has(one, "name", "instruction") || has(one, "agent_class")],
  ["an AutoGen component", REWRITE, (one) => has(one, "provider", "component_type")],
  ["a LangGraph project", "Serve it over A2A, and add its card.", (one) => has(one, "graphs", "dependencies")],
  ["a Dify app", REWRITE, (one) => one.kind === "app" && has(one.app, "mode")],
  ["an n8n workflow", "Write it as a department's steps.", (one) => has(one, "nodes", "connections")],
  ["a Postman collection", CONVERT, (one) => has(one, "info", "item")],
  ["a Google discovery document", CONVERT, (one) => has(one, "discoveryVersion")],
  ["a Swagger 1 description", CONVERT, (one) => has(one, "swaggerVersion")],
  [
    "an AsyncAPI description",
    "Dept's tools are HTTP requests: add an OpenAPI description.",
    (one) => has(one, "asyncapi"),
  ],
  [
    "a GraphQL schema",
    "Write each query as an HTTP action.",
    (one) => has(one, "__schema") || has(one.data, "__schema"),
  ],
];

/** For a format that Dept knows and does not take: its name, then the remedy on the next line. */
export function describeForeignFormat(document: unknown): string | undefined {
  const [name, remedy] = (isRecord(document) && FORMATS.find(([, , matches]) => matches(document))) || [];
  return name && `It is ${name}, a format that Dept does not take.\n${remedy}`;
}
