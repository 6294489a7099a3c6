// A server that speaks only the revision of 2026-07-28.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

export function serverOf() {
  const server = new McpServer({ name: "modern", version: "1" });
  server.registerTool("t", {}, () => ({ content: [{ type: "text", text: "modern" }] }));
  return server;
}

if (process.argv[2] === "stdio") serveStdio(serverOf, { legacy: "reject" });
