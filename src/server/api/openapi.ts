import { z } from "zod";
import manifest from "../../../package.json" with { type: "json" };
import { API_ROOT, type Route, replaysAnswer } from "./route.ts";
import { NAMED, problem } from "./schemas.ts";

type Json = Record<string, unknown>;

const toReference = (name: string): Json => ({ $ref: `#/components/schemas/${name}` });

/** OpenAPI 3.1 takes JSON Schema as it is. Named schemas are referred to, wherever they are met below the root. */
function toJsonSchema(root: z.ZodType, io: "input" | "output"): Json {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(root, {
    io,
    override({ zodSchema, jsonSchema }) {
      // Responses are open, since later versions may add fields.
      if (io === "output" && jsonSchema.additionalProperties === false) jsonSchema.additionalProperties = {};
      const name = (zodSchema as unknown) === root ? undefined : NAMED.get(zodSchema);
      if (!name) return;
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      Object.assign(jsonSchema, toReference(name));
    },
  });
  return schema;
}

function toContent(shape: z.ZodType | string, io: "input" | "output", mediaType = "application/json"): Json {
  if (typeof shape === "string") return { [shape]: {} };
  const name = NAMED.get(shape);
  return { [mediaType]: { schema: name ? toReference(name) : toJsonSchema(shape, io) } };
}

function toParameters(route: Route): Json[] {
  const { endpoint, query } = route;
  const key = { "Idempotency-Key": "For a day, the same request with the same key gets the first answer again." };
  const headers = { ...(replaysAnswer(route) && key), ...route.headers };
  const text = { type: "string" };
  const { properties = {}, required = [] } = (
    query ? toJsonSchema(query, "input") : {}
  ) as z.core.JSONSchema.ObjectSchema;
  return [
    ...[...endpoint.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: "path", required: true, schema: text })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: "query",
      required: required.includes(name),
      schema,
    })),
    ...Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, schema: text })),
  ];
}

function toOperation(route: Route): Json {
  const { operation, summary, roles, body, response, status = response ? 200 : 204 } = route;
  const isRequired = typeof body === "string" || body?.safeParse({}).success === false;
  return {
    operationId: operation,
    summary,
    description: `Roles: ${roles.join(", ")}.`,
    tags: [route.endpoint.split("/")[1]],
    parameters: toParameters(route),
    requestBody: body && { required: isRequired, content: toContent(body, "input") },
    responses: {
      [status]: { description: "Done.", content: response && toContent(response, "output") },
      default: { description: "A problem.", content: toContent(problem, "output", "application/problem+json") },
    },
  };
}

export function buildOpenApi(routes: readonly Route[]): (baseUrl: string) => Json {
  const paths: Record<string, Json> = {};
  for (const route of routes) {
    const [method = "", path = ""] = route.endpoint.split(" ");
    paths[path] = { ...paths[path], [method.toLowerCase()]: toOperation(route) };
  }
  const schemas = [...NAMED].map(([schema, name]) => [name, toJsonSchema(schema as z.ZodType, "output")]);
  return (baseUrl) => ({
    openapi: "3.1.0",
    info: { title: "Dept", version: manifest.version, description: manifest.description },
    servers: [{ url: baseUrl + API_ROOT }],
    security: [{ token: [] }],
    paths,
    components: {
      schemas: Object.fromEntries(schemas),
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
    },
  });
}
