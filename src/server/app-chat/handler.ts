import { Hono } from "hono";
import { DeptError, refuse } from "../../base/errors.ts";
import { parseTraceContext } from "../../policy/trace-context.ts";
import type { OpenReply } from "../../service/app-chat/operations.ts";
import { type AppUser, nameUserCaller } from "../../service/principal.ts";
import { sendFile } from "../api/files.ts";
import { limitRate } from "../http/auth.ts";
import { MAX_BODY_WITH_FILES_BYTES, readJson } from "../http/body.ts";
import { eventStream } from "../http/event-stream.ts";
import { toFault } from "../http/faults.ts";
import { receive } from "../http/receive.ts";
import type { HonoEnv, HttpContext, Site } from "../http/site.ts";
import { readPost, type Shown } from "./request.ts";
import { streamReply, UNFINISHED } from "./stream.ts";

/** The chat's own path is the app's choice, so these are known by their ends. */
const STREAM = /^(.*)\/([^/]+)\/stream$/;
const FILE = /\/files\/([\w-]+)$/;

function respond(c: HttpContext, base: string, reply: OpenReply, shown?: Shown): Response {
  c.header("x-vercel-ai-ui-message-stream", "v1");
  // A path that begins with two slashes would be another site's.
  const filesUrl = `${base}/files`.replace(/^\/+/, "/");
  return eventStream(c, async function* (signal) {
    try {
      for await (const data of streamReply(reply, shown, filesUrl, signal)) yield { data };
    } catch (error) {
      const errorText = c.var.site.service.isStopping ? UNFINISHED : toFault(c, error).message;
      yield { data: { type: "error", errorText } };
    }
    yield { data: "[DONE]" };
  });
}

async function post(c: HttpContext, user: AppUser, path: string): Promise<Response> {
  // A page of another site cannot send this type without the app's leave, so the user's cookie is no use to it.
  if (!/^application\/json\s*(;|$)/i.test(c.req.header("content-type") ?? "")) {
    refuse("The body is not marked as JSON.", "Send Content-Type: application/json.");
  }
  const sent = readPost(await readJson(c, MAX_BODY_WITH_FILES_BYTES));
  const chat = await c.var.site.service.openChat(user, sent.chat);
  if ("reply" in sent) return respond(c, path, await chat.goOn(sent.reply, sent.shown.responses), sent.shown);
  return respond(c, path, await chat.send({ ...sent.message, trace: parseTraceContext(c.req.header()) }));
}

function decodeChatId(encoded: string): string {
  try {
    return decodeURIComponent(encoded);
  } catch {
    refuse("The chat's id is not well encoded.", "Encode it with encodeURIComponent.");
  }
}

async function route(c: HttpContext, user: AppUser): Promise<Response> {
  const { service } = c.var.site;
  const { method } = c.req;
  const name = nameUserCaller(user.user);
  c.set("who", name);
  limitRate(c, name);
  const path = new URL(c.req.url).pathname.replace(/\/$/, "");
  if (method === "POST") return post(c, user, path);
  const [, file] = FILE.exec(path) ?? [];
  const [, base = "", id] = STREAM.exec(path) ?? [];
  if (id !== undefined && (method === "GET" || method === "DELETE")) {
    const chat = await service.openChat(user, decodeChatId(id));
    const reply = method === "GET" ? await chat.findLatest() : await chat.stop();
    return reply ? respond(c, base, reply) : c.body(null, 204);
  }
  if (file !== undefined && method === "GET") return sendFile(c, await service.as(user).files.read(file));
  throw new DeptError("not_found", "There is no such route.", "POST a message, or GET or DELETE <chat id>/stream.");
}

/** Answers one request of the AI SDK's chat client, for a user whom the app has identified. */
export async function answerChat(site: Site, request: Request, user: AppUser): Promise<Response> {
  const app = new Hono<HonoEnv>();
  // The client makes the body of a refusal its error's message.
  app.onError((error, c) => {
    const { message, status } = toFault(c, error);
    return c.text(message, status);
  });
  return app.use(receive(site), (c) => route(c, user)).fetch(request, {});
}
