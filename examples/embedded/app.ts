import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { open } from "dept-agents";
import { Hono } from "hono";
import * as orders from "./functions.ts";

const dept = await open({ dir: "team", work: true, functions: { orders } });

const app = new Hono();
// Ann is always signed in here. A real app takes `user` from its session.
app.all("/api/chat/*", (c) => dept.chat(c.req.raw, { team: "shop", user: "ann", canApprove: ["cancel_order"] }));
app.mount("/dept", dept.handler({ basePath: "/dept" }));
app.use(serveStatic({ root: "public" }));

export const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) });
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => dept.close().then(() => process.exit()));
