import { z } from "zod";
import { DeptError } from "../../base/errors.ts";
import { MAX_ATTACHMENT_BYTES } from "../../base/input-limits.ts";
import type { Team } from "../../definitions/compile/team.ts";
import { findFile, saveFile } from "../../engine/files.ts";
import { readBytes } from "../http/body.ts";
import { type Call, EVERY_ROLE, route } from "./route.ts";
import * as schemas from "./schemas.ts";

/** A caller whose grants have all gone has no business here. */
async function ownerOf({ caller }: Call): Promise<string | undefined> {
  if (!caller || (await caller.targets()).length > 0) return caller?.name;
  throw new DeptError("forbidden", `${caller.name} has no grant.`, "Ask whoever runs this server for one.");
}

/** A caller that can call only one team need not name it. */
async function findTeam({ worker, caller }: Call, named: string | undefined): Promise<Team | undefined> {
  if (named !== undefined) await caller?.admit(named);
  const [name, another] = named === undefined ? ((await caller?.targets()) ?? []) : [named];
  if (name === undefined || another !== undefined) return undefined;
  return (await (caller ? caller.listed(name) : worker.loadTeam(name))).team;
}

const percentEncoded = (name: string): string =>
  encodeURIComponent(name.toWellFormed()).replaceAll(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);

export const fileRoutes = [
  route({
    method: "post",
    path: "/files",
    operation: "uploadFile",
    summary: "Upload a file to attach to runs. The body is its bytes, and Content-Type its media type",
    roles: ["admin", "caller"],
    query: z.strictObject({
      name: z.string(),
      team: z
        .string()
        .optional()
        .describe("The agent or department that it is for. What its input rails redact is then never stored."),
    }),
    body: "*/*",
    response: schemas.file,
    status: 201,
    async handle(call) {
      const { c, worker, query } = call;
      const [owner, media_type] = [await ownerOf(call), c.req.header("content-type")];
      if (/^multipart\//i.test(media_type ?? "")) {
        throw new DeptError("usage", "A form is not taken here.", "Send the file's own bytes as the body.");
      }
      const team = await findTeam(call, query.team?.normalize());
      return saveFile(
        worker,
        { name: query.name, media_type, data: await readBytes(c, MAX_ATTACHMENT_BYTES) },
        owner,
        team,
      );
    },
  }),
  route({
    method: "get",
    path: "/files/{id}",
    operation: "downloadFile",
    summary: "Download a file",
    roles: EVERY_ROLE,
    response: "*/*",
    async handle(call) {
      const { store } = call.worker;
      const { id, name, media_type } = await findFile(store, call.param("id"), await ownerOf(call));
      // Anyone may have written it, so a browser is never to show it as a page of this site.
      return call.c.body((await store.readFile(id)) as Uint8Array<ArrayBuffer>, 200, {
        "content-type": media_type,
        "content-disposition": `attachment; filename*=UTF-8''${percentEncoded(name)}`,
        "content-security-policy": "sandbox; default-src 'none'",
      });
    },
  }),
];
