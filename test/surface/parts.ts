// Each function lists one part of what programs can depend on, a name to a line.
import { readdirSync, readFileSync } from "node:fs";
import ts from "typescript";
import { EXIT } from "../../src/cli/exit-codes.ts";
import { newProgram } from "../../src/cli/program.ts";
import { createApp } from "../../src/server/app.ts";

function* wordsOf(command, path) {
  yield path;
  for (const [place, argument] of command.registeredArguments.entries())
    yield `${path} argument ${place + 1}${argument.variadic ? "..." : ""}`;
  for (const { short, long, argChoices = [] } of command.options) {
    for (const flag of [short, long].filter(Boolean)) yield `${path} ${flag}`;
    for (const choice of argChoices) yield `${path} ${long} ${choice}`;
  }
  for (const inner of command.commands) {
    for (const name of [inner.name(), ...inner.aliases()]) yield* wordsOf(inner, `${path} ${name}`);
  }
}

export const commands = () => [
  ...wordsOf(newProgram(), "dept"),
  ...Object.entries(EXIT).map(([name, code]) => `exit ${code} ${name}`),
];

/** A `$ref` is followed once on each path, since a schema may hold itself. */
function* keysOf(schema, path, root, above = []) {
  if (typeof schema !== "object" || above.includes(schema)) return;
  const below = (inner, step = "") => keysOf(inner, path + step, root, [...above, schema]);
  if (schema.$ref)
    yield* below(
      schema.$ref
        .split("/")
        .slice(1)
        .reduce((at, key) => at[key], root),
    );
  for (const value of schema.enum ?? ("const" in schema ? [schema.const] : [])) yield `${path} = ${value}`;
  for (const [key, inner] of Object.entries(schema.properties ?? {})) {
    yield `${path}.${key}`;
    yield* below(inner, `.${key}`);
  }
  for (const inner of [schema.anyOf, schema.oneOf, schema.allOf].flat()) yield* below(inner);
  for (const inner of [schema.items].flat()) yield* below(inner, "[]");
  yield* below(schema.additionalProperties, ".*");
}

export const fileKeys = () =>
  readdirSync("schemas").flatMap((file) => {
    const schema = JSON.parse(readFileSync(`schemas/${file}`, "utf8"));
    return [...keysOf(schema, file.replace(".json", ""), schema)];
  });

/** `api` is the OpenAPI document. A named schema is listed once, under its name. */
export function routes(api) {
  const named = (schema) => schema?.$ref?.split("/").at(-1);
  const bodyOf = (label, { content = {} } = {}) =>
    Object.values(content).flatMap(({ schema }) =>
      named(schema) ? `${label} ${named(schema)}` : [...keysOf(schema, label, api)],
    );
  const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(
      ([
        method,
        {
          parameters,
          requestBody,
          responses: { default: _, ...answers },
        },
      ]) => {
        const route = `${method.toUpperCase()} /api/v1${path}`;
        return [
          ...parameters.filter((one) => one.in !== "path").map((one) => `${route} ${one.in} ${one.name}`),
          ...bodyOf(`${route} body`, requestBody),
          ...Object.entries(answers).flatMap(([status, answer]) => [
            `${route} ${status}`,
            ...bodyOf(`${route} ${status}`, answer),
          ]),
        ];
      },
    ),
  );
  const schemas = Object.entries(api.components.schemas).flatMap(([name, schema]) => [...keysOf(schema, name, api)]);
  // The page's own addresses are not for programs, and those of the API are above.
  const others = createApp({}).routes.filter(({ path }) => /^\/(a2a|mcp|v1|healthz|readyz)|openapi/.test(path));
  return [...operations, ...schemas, ...others.map(({ method, path }) => `${method} ${path}`)];
}

export const variables = () =>
  readdirSync("src", { recursive: true })
    .filter((file) => file.endsWith(".ts"))
    .flatMap((file) => readFileSync(`src/${file}`, "utf8").match(/\bDEPT_[A-Z_]+[A-Z]\b/g) ?? []);

/** The package's exports, with the members, parameters and literal values that its own types have. */
export function library() {
  const { options } = ts.getParsedCommandLineOfConfigFile("tsconfig.json", {}, ts.sys);
  const program = ts.createProgram(["src/index.ts"], options);
  const checker = program.getTypeChecker();
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile("src/index.ts")));
  const typeOf = (alias) => {
    const symbol = checker.getAliasedSymbol(alias);
    return symbol.flags & ts.SymbolFlags.Type
      ? checker.getDeclaredTypeOfSymbol(symbol)
      : checker.getTypeOfSymbol(symbol);
  };
  const roots = new Set(exported.map(typeOf));
  const isOwn = ({ declarations }) =>
    declarations?.some((one) => !one.getSourceFile().fileName.includes("node_modules"));

  const isOffered = (member) => isOwn(member) && !member.getJsDocTags().some(({ name }) => name === "internal");

  function* membersOf(given, path, above = []) {
    const type = checker.getNonNullableType(given);
    if (above.includes(type) || (above.length > 0 && roots.has(type))) return;
    const below = (inner, step = "") => membersOf(inner, path + step, [...above, type]);
    if (type.isStringLiteral()) return yield `${path} = ${type.value}`;
    if (type.isUnion()) {
      for (const one of type.types) {
        const tag = checker.getPropertyOfType(one, "type");
        const kind = tag && checker.getTypeOfSymbol(tag).value;
        yield* below(one, kind ? `(${kind})` : "");
      }
      return;
    }
    const isGeneric = type.objectFlags & ts.ObjectFlags.Reference;
    for (const inner of isGeneric && !isOwn(type.symbol ?? {}) ? checker.getTypeArguments(type) : [])
      yield* below(inner, checker.isArrayType(type) ? "[]" : "");
    if (type.getStringIndexType() && type.flags & ts.TypeFlags.Object) yield* below(type.getStringIndexType(), ".*");
    for (const signature of type.getCallSignatures()) {
      for (const [place, parameter] of signature.parameters.entries()) {
        yield `${path}(${place + 1})`;
        yield* below(checker.getTypeOfSymbol(parameter), `(${place + 1})`);
      }
      yield* below(signature.getReturnType(), "()");
    }
    for (const member of type.getProperties().filter(isOffered)) {
      yield `${path}.${member.name}`;
      yield* below(checker.getTypeOfSymbol(member), `.${member.name}`);
    }
  }
  // The keys of these are those of the files.
  const isOfFile = (path) => /Definition$|^Script$/.test(path);
  return exported.flatMap((symbol) => [
    symbol.name,
    ...(isOfFile(symbol.name) ? [] : membersOf(typeOf(symbol), symbol.name)),
  ]);
}
