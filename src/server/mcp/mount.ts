import type { Hono } from "hono";
import { admitCaller } from "../http/auth.ts";
import { NotJson } from "../http/body.ts";
import { faultOf } from "../http/faults.ts";
import type { Env } from "../site.ts";

const [PARSE_ERROR, INVALID_REQUEST, SERVER_ERROR] = [-32700, -32600, -32000];

export function mountMcp(app: Hono<Env>): void {
  const calls = new Map<string, AbortController>();
  app.on(["POST", "GET", "DELETE"], "/mcp/:name", async (c) => {
    try {
      const name = c.req.param("name").normalize();
      const { caller } = await admitCaller(c, name);
      const { answerOverHttp } = await import("./http.ts");
      return await answerOverHttp(c, caller, name, calls);
    } catch (error) {
      const { status, message } = faultOf(c, error);
      const code = error instanceof NotJson ? PARSE_ERROR : status === 400 ? INVALID_REQUEST : SERVER_ERROR;
      return c.json({ jsonrpc: "2.0", id: null, error: { code, message } }, status);
    }
  });
}
