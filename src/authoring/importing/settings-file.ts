import { rmSync } from "node:fs";
import { join } from "node:path";
import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { getOwn } from "../../base/input-limits.ts";
import { canonicalJson } from "../../base/json-text.ts";
import type { Catalog } from "../../definitions/catalog.ts";
import { parseSource } from "../../definitions/parse/read-source.ts";
import type { WrittenProject } from "../../kits/index.ts";
import { readVersioned, writeDefinition } from "../definition-file.ts";
import type { ServerDeclaration } from "./candidate.ts";

/** By name. One that is undefined is taken out. */
export type ServerChanges = Map<string, ServerDeclaration | undefined>;

export const hashServer = (server: ServerDeclaration): string => sha256(canonicalJson(server));

/** The hash of an MCP server as the settings declare it, if they do. */
export function hashDeclared({ mcp_servers }: WrittenProject, name: string): string | undefined {
  const server = getOwn(mcp_servers, name);
  return server && hashServer(server);
}

export function changeServers(settings: WrittenProject, changes: ServerChanges): WrittenProject {
  const servers = Object.entries({ ...settings.mcp_servers, ...Object.fromEntries(changes) }).flatMap(
    ([name, server]) => (server ? [[name, server]] : []),
  );
  const { mcp_servers: _, ...others } = settings;
  return servers.length > 0 ? { ...settings, mcp_servers: Object.fromEntries(servers) } : others;
}

/** Gives a function that does `work` and changes dept.yaml, or does neither. The file keeps its comments. */
export async function prepareSettings(
  { project }: Catalog,
  dir: string,
  changes: ServerChanges,
): Promise<(work: () => void) => void> {
  if (changes.size === 0) return (work) => work();
  const { file } = project;
  const onDisk = await readVersioned(dir, file);
  const settings: WrittenProject = (await parseSource(file, onDisk.text)).value ?? {};
  if ([...changes.keys()].some((name) => hashDeclared(settings, name) !== hashDeclared(project.value, name))) {
    throw new DeptError("conflict", `${file} has changed meanwhile.`, "Nothing was changed. Try again.");
  }
  const { rewriteFile } = await import("../rewrite/text.ts");
  const text = await rewriteFile(file, onDisk.text, changeServers(settings, changes));
  return (work) => {
    const version = writeDefinition(dir, onDisk, text);
    try {
      work();
    } catch (error) {
      if (onDisk.version === null) rmSync(join(dir, file));
      else writeDefinition(dir, { file, text, version }, onDisk.text);
      throw error;
    }
  };
}
