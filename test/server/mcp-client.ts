import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { inject, onTestFinished } from "vitest";

export const ERAS = ["modern", "legacy"];

/** The official client. `ask` calls the only tool, and gives its structured result with `isError` and `content`. */
async function connect(transport, era) {
  const negotiation = era === "modern" ? { versionNegotiation: { mode: "auto" } } : {};
  const client = new Client({ name: "test", version: "1" }, negotiation);
  onTestFinished(() => client.close());
  await client.connect(transport);
  const { tools } = await client.listTools();
  const ask = async (args, options = undefined) => {
    const { structuredContent, ...rest } = await client.callTool({ name: tools[0].name, arguments: args }, options);
    return { ...structuredContent, ...rest, text: rest.content.map(({ text }) => text).join("\n") };
  };
  return { client, tools, ask };
}

export function overHttp(server, name, token, era = "modern") {
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  return connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp/${name}`), { requestInit }), era);
}

export function overStdio({ dir }, args, era = "modern") {
  const program = { command: process.execPath, args: [inject("cli"), "-C", dir, "mcp", ...args], stderr: "ignore" };
  return connect(new StdioClientTransport(program), era);
}
