import { z } from "zod";
import { refuse } from "../../base/errors.ts";
import { MAX_ATTACHMENT_BYTES } from "../../base/input-limits.ts";
import type { Attachment } from "../../journal/events.ts";
import { EVERY_ROLE, STARTERS } from "../../service/principal.ts";
import { readBytes } from "../http/body.ts";
import type { HttpContext } from "../http/site.ts";
import { route } from "./route.ts";
import * as schemas from "./schemas.ts";

const FOR_TEAM = "The agent or department that it is for. What its input rails redact is then never stored.";

const percentEncode = (name: string): string =>
  encodeURIComponent(name.toWellFormed()).replaceAll(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);

/** Anyone may have written it, so a browser is never to show it as a page of this site. */
export function sendFile(c: HttpContext, { name, media_type, data }: Attachment & { data: Uint8Array }): Response {
  return c.body(data as Uint8Array<ArrayBuffer>, 200, {
    "content-type": media_type,
    "content-disposition": `attachment; filename*=UTF-8''${percentEncode(name)}`,
    "content-security-policy": "sandbox; default-src 'none'",
  });
}

export const fileRoutes = [
  route("POST /files", {
    operation: "uploadFile",
    summary: "Upload a file to attach to runs. The body is its bytes, and Content-Type its media type",
    roles: STARTERS,
    query: z.strictObject({ name: z.string(), team: z.string().optional().describe(FOR_TEAM) }),
    body: "*/*",
    response: schemas.file,
    status: 201,
    handle({ c, client, query: { name, team } }) {
      const media_type = c.req.header("content-type");
      if (/^multipart\//i.test(media_type ?? ""))
        refuse("A form is not taken here.", "Send the file's own bytes as the body.");
      const read = async () => ({ name, media_type, data: await readBytes(c, MAX_ATTACHMENT_BYTES) });
      return client.files.upload(read, team?.normalize());
    },
  }),
  route("GET /files/{id}", {
    operation: "downloadFile",
    summary: "Download a file",
    roles: EVERY_ROLE,
    response: "*/*",
    handle: async ({ c, client, params }) => sendFile(c, await client.files.read(params.id)),
  }),
];
