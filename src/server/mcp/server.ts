import {
  fromJsonSchema,
  type jsonSchemaValidator,
  McpServer,
  ResourceNotFoundError,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import manifest from "../../../package.json" with { type: "json" };
import { DeptError } from "../../base/errors.ts";
import { toWireName } from "../../models/wire-names.ts";
import { inputSchemaOf } from "./arguments.ts";
import { callTeam } from "./call.ts";
import type { Door } from "./door.ts";
import { FILE_URI, readFile } from "./files.ts";
import { reportSchema } from "./report.ts";

/** The arguments are checked by `callTeam`, and a workflow's input by the engine, each with its own remedy. */
const checkedLater: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

/** One tool, which is the team, and the files that its runs hand back. */
export function serverOf(door: Door): McpServer {
  const { agents, departments } = door.worker.project.catalog;
  const department = departments.get(door.name)?.value;
  const { name: title = door.name, description } = department ?? agents.get(door.name)?.value ?? {};
  const server = new McpServer(
    { name: "dept", title, version: manifest.version },
    { capabilities: { tools: { listChanged: false }, resources: { listChanged: false } } },
  );
  server.registerTool(
    toWireName(door.name),
    {
      title,
      description: description ?? `Asks ${title}, and gives its answer.`,
      inputSchema: fromJsonSchema(inputSchemaOf(department?.orchestration?.input_schema), checkedLater),
      outputSchema: reportSchema,
    },
    (given, { mcpReq }) =>
      callTeam(door, given, mcpReq).catch((error) => ({
        isError: true,
        content: [{ type: "text" as const, text: door.explain(error) }],
      })),
  );
  server.registerResource(
    "file",
    new ResourceTemplate(FILE_URI, { list: undefined }),
    { description: "A file that a run handed back." },
    async ({ href }, { run, file }) => {
      const contents = await readFile(door, String(run), String(file)).catch((error) => {
        const isMissing = error instanceof DeptError && error.code === "not_found";
        throw isMissing ? new ResourceNotFoundError(href, door.explain(error)) : new Error(door.explain(error));
      });
      return { contents: [contents] };
    },
  );
  return server;
}
