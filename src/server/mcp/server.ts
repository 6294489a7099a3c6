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
import { buildInputSchema } from "./arguments.ts";
import { callTeam, type McpEndpoint } from "./call.ts";
import { FILE_URI, readContents } from "./files.ts";
import { reportSchema } from "./report.ts";

/** The arguments are checked by `callTeam`, and a workflow's input by the engine, each with its own remedy. */
const checkedLater: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

/** One tool, which is the team, and the files that its runs hand back. */
export function createMcpServer(endpoint: McpEndpoint): McpServer {
  const { service, client, team } = endpoint;
  const { title, description, inputSchema } = service.describeTeam(team);
  const readFile = async (run: string, id: string) => {
    await client.runs.get(run, team);
    return readContents(await client.runs.transcript(run), id);
  };
  const server = new McpServer(
    { name: "dept", title, version: manifest.version },
    { capabilities: { tools: { listChanged: false }, resources: { listChanged: false } } },
  );
  server.registerTool(
    toWireName(team),
    {
      title,
      description: description ?? `Asks ${title}, and gives its answer.`,
      inputSchema: fromJsonSchema(buildInputSchema(inputSchema), checkedLater),
      outputSchema: reportSchema,
    },
    (given, { mcpReq }) =>
      callTeam(endpoint, given, mcpReq).catch((error) => ({
        isError: true,
        content: [{ type: "text" as const, text: endpoint.explain(error) }],
      })),
  );
  server.registerResource(
    "file",
    new ResourceTemplate(FILE_URI, { list: undefined }),
    { description: "A file that a run handed back." },
    async ({ href }, { run, file }) => {
      const contents = await readFile(String(run), String(file)).catch((error) => {
        const isMissing = error instanceof DeptError && error.code === "not_found";
        throw isMissing ? new ResourceNotFoundError(href, endpoint.explain(error)) : new Error(endpoint.explain(error));
      });
      return { contents: [contents] };
    },
  );
  return server;
}
