import { join } from "node:path";
import { makeFolder } from "../rig/project.ts";
import { addTo, makeProject, manifestIn } from "./add-sources.ts";

export const TEXT = { type: "string" };
export const fields = (properties, required?) => ({ type: "object", properties, required });
export const inQuery = (name, schema = TEXT, more = {}) => ({ name, in: "query", schema, ...more });
export const takes = (schema, type = "application/json", more = {}) => ({
  requestBody: { content: { [type]: { schema, ...more } } },
});
export const gives = (schema, more = {}) => ({
  responses: { 200: { description: "OK", content: { "application/json": { schema } }, ...more } },
});

/** Each key of `operations` is "<method> <path> <id>". */
export function describeApi(operations, more = {}) {
  const paths = {};
  for (const [key, operation] of Object.entries(operations)) {
    const [method, path, operationId] = key.split(" ");
    paths[path] = { ...paths[path], [method]: { operationId, ...operation } };
  }
  const info = { title: "Shop", version: "1" };
  return { openapi: "3.0.3", info, servers: [{ url: "https://shop.example.com/v1" }], paths, ...more };
}

export const saveApi = (description, files = {}) =>
  join(makeFolder({ "api.json": JSON.stringify(description), ...files }), "api.json");

/** Adds a description to a new project as `shop`. `tools` are by name. */
export async function addApi(description, choice = {}, files = {}) {
  const dir = makeProject();
  const source = saveApi(description, files);
  const plan = await addTo(dir, source, { as: "shop", ...choice });
  const manifest = manifestIn(dir, plan.agents[0].slug);
  const tools = Object.fromEntries(manifest.tools.map((tool) => [tool.name, tool]));
  return { ...plan, dir, source, manifest, tools, leftOut: plan.agents[0].left_out.join("\n") };
}
