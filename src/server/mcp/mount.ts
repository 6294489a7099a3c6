import type { Hono } from "hono";
import { admitCaller } from "../http/auth.ts";
import { NotJson } from "../http/body.ts";
import { toFault } from "../http/faults.ts";
import type { HonoEnv } from "../http/site.ts";

const PARSE_ERROR = -32700;
/** MCP wants a server's own codes outside JSON-RPC's range, so any other refusal has its HTTP status as its code. */
const CODES: Record<number, number | undefined> = { 400: -32600, 500: -32603 };

export function mountMcp(app: Hono<HonoEnv>): void {
  const calls = new Map<string, AbortController>();
  app.on(["POST", "GET", "DELETE"], "/mcp/:name", async (c) => {
    try {
      const { endpoint } = await admitCaller(c, c.req.param("name").normalize());
      const { answerOverHttp } = await import("./http.ts");
      return await answerOverHttp(c, endpoint, calls);
    } catch (error) {
      const { status, message } = toFault(c, error);
      const code = error instanceof NotJson ? PARSE_ERROR : (CODES[status] ?? status);
      // Unlike plain JSON-RPC, MCP allows no null as an id.
      return c.json({ jsonrpc: "2.0", error: { code, message } }, status);
    }
  });
}
