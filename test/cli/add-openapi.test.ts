import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { loadCatalog } from "../rig/catalog.ts";
import { runCli } from "../rig/cli.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, setUp, writeFiles } from "../rig/project.ts";
import { listen, sendJson } from "../rig/server.ts";
import { addApi, describeApi, fields, gives, inQuery, saveApi, TEXT, takes } from "./add-apis.ts";
import { addTo, makeProject, manifestIn, planFor } from "./add-sources.ts";

const INTEGER = { type: "integer" };
const LIST = { type: "array", items: TEXT };
const FORM = "application/x-www-form-urlencoded";

const SHOP = describeApi({
  "get /orders listOrders": { tags: ["orders"], summary: "List orders" },
  "post /orders createOrder": { tags: ["orders"], ...takes(fields({ item: TEXT })) },
  "get /users/{id} getUser": { tags: ["users"] },
});

/** Adds the description, lets a model make the calls, approves what waits, and gives what the service was sent. */
async function send(description, calls, { handlers, env, choice } = {}) {
  const rig = await setUp({
    handlers,
    env,
    replies: { shop: [{ calls }, "Done"] },
  });
  const { tools, dir, model } = rig;
  await addTo(dir, saveApi(description), { as: "api", base_url: tools.url, ...choice });
  writeFiles(dir, { "agents/api/agent.yaml": { ...manifestIn(dir, "api"), system_prompt: "You are shop." } });
  let { dept, run, result } = await rig.run("Go", { name: "api" });
  let approvals = 0;
  for (; result.status === "waiting"; approvals++) {
    await dept.approve(result.pending[0].id);
    result = await run.result();
  }
  expect(result).toMatchObject({ status: "completed", degraded: false });
  return { sent: tools.requests, approvals, told: model.requests.at(-1).results };
}

test("parameters and a body's fields are top-level arguments, each sent to its place, and a write waits", async () => {
  const parameters = [
    { name: "name", in: "path", required: true, schema: TEXT },
    inQuery("filter[state]"),
    inQuery("labels", LIST, { explode: false }),
    inQuery("api-version", { ...TEXT, default: "2024" }, { required: true }),
    { name: "X-Trace", in: "header", schema: TEXT },
    { name: "Idempotency-Key", in: "header", schema: TEXT },
  ];
  const body = {
    allOf: [
      fields({ name: TEXT, id: { ...TEXT, readOnly: true } }),
      fields({ open: { type: "boolean", default: true } }),
    ],
  };
  const description = describeApi(
    { "patch /repos/{name} repos/update": { parameters, ...takes(body) } },
    { components: { securitySchemes: { key: { type: "apiKey", in: "header", name: "X-Key" } } } },
  );
  const args = { name: "a b", body_name: "new", filter_state: "x&y", labels: ["p", "q"], "X-Trace": "7" };
  const { sent, approvals } = await send(description, [call("repos_update", args)], {
    env: { OPENAPI_API_KEY: "the-secret" },
  });
  expect(approvals).toBe(1);
  expect(sent).toMatchObject([
    {
      method: "PATCH",
      url: "/repos/a%20b?filter%5Bstate%5D=x%26y&labels=p%2Cq&api-version=2024",
      headers: { "x-trace": "7", "x-key": "the-secret" },
      raw: '{"name":"new"}',
    },
  ]);
});

test("forms, files, text and whole bodies are sent as the description says", async () => {
  const encoding = { expand: { style: "deepObject" } };
  const description = describeApi({
    "post /form form": takes(fields({ expand: LIST, metadata: { type: "object" } }), FORM, { encoding }),
    "post /plain plain": takes(fields({ tag: LIST }), FORM),
    "post /file file": takes(fields({ upload: { ...TEXT, format: "binary" } }), "multipart/form-data"),
    "post /text text": takes(TEXT, "text/plain"),
    "put /list list": takes(LIST),
  });
  const { sent } = await send(description, [
    call("form", { expand: ["a"], metadata: { order: "7" } }),
    call("plain", { tag: ["a", "b"] }),
    call("file", { upload: { filename: "a.txt", content: "Hello" } }),
    call("text", { body: "# Title" }),
    call("list", { body: ["a"] }),
  ]);
  expect(sent.map(({ raw }) => raw)).toEqual([
    "expand[0]=a&metadata[order]=7",
    "tag=a&tag=b",
    expect.stringMatching(/name="upload"; filename="a.txt".*Hello/s),
    "# Title",
    '["a"]',
  ]);
});

test("each known kind of paging reads the whole list", async () => {
  const objects = { type: "array", items: fields({ id: TEXT }) };
  const description = describeApi({
    "get /link link": gives(objects, { headers: { Link: { schema: TEXT } } }),
    "get /page page": { parameters: [inQuery("page", { ...INTEGER, default: 0 })], ...gives(objects) },
    "get /offset offset": {
      parameters: [inQuery("offset", INTEGER), inQuery("limit", { ...INTEGER, maximum: 50 })],
      ...gives(fields({ rows: objects, errors: LIST })),
    },
    "get /slack slack": {
      parameters: [inQuery("cursor")],
      ...gives(fields({ members: objects, response_metadata: fields({ next_cursor: TEXT }) })),
    },
    "get /stripe stripe": {
      parameters: [inQuery("starting_after")],
      ...gives(fields({ data: objects, has_more: { type: "boolean" } })),
    },
    "get /odata odata": gives(fields({ value: objects, "@odata.nextLink": TEXT })),
  });
  const [a, b] = [{ id: "a" }, { id: "b" }];
  const answers = {
    "/link?p=2": [b],
    "/page?page=0": [a],
    "/page?page=1": [b],
    "/page?page=2": [],
    "/offset?limit=50": { rows: [a], errors: [] },
    "/offset?limit=50&offset=1": { rows: [b], errors: [] },
    "/offset?limit=50&offset=2": { rows: [], errors: [] },
    "/slack": { members: [a], response_metadata: { next_cursor: "c" } },
    "/slack?cursor=c": { members: [b] },
    "/stripe": { data: [a], has_more: true },
    "/stripe?starting_after=a": { data: [b], has_more: false },
    "/odata": { value: [a], "@odata.nextLink": "/odata?p=2" },
    "/odata?p=2": { value: [b] },
  };
  const handle = ({ url }, response) =>
    answers[url] ?? sendJson(response, [a], 200, { link: '</link?p=2>; rel="next"' });
  const names = ["link", "page", "offset", "slack", "stripe", "odata"];
  const handlers = Object.fromEntries(names.map((name) => [name, handle]));
  const { told, approvals } = await send(
    description,
    names.map((name) => call(name, {})),
    { handlers },
  );
  expect(told).toEqual(names.map(() => expect.stringContaining(JSON.stringify([a, b]))));
  expect(approvals).toBe(0);
});

test("version 2 in YAML is read from a URL, which says where the API is", async () => {
  const description = {
    swagger: 2.0,
    basePath: "/api",
    securityDefinitions: {
      slack: { type: "oauth2", flow: "accessCode", authorizationUrl: "/authorize", tokenUrl: "/token" },
    },
    paths: {
      "/post": {
        post: {
          security: [{ slack: ["chat:write"] }],
          parameters: [
            { name: "token", in: "header", type: "string", required: true, description: "Authentication token." },
            { name: "users", in: "formData", required: true, ...LIST },
          ],
        },
      },
      "/auth.revoke": { get: { operationId: "auth_revoke" } },
    },
  };
  const { url, host } = await listen(({ path }, response) =>
    path === "/api-docs" ? response.end(stringify(description)) : sendJson(response, {}, 404),
  );
  const dir = makeProject({ network: { allow_private: [host] } });
  await addTo(dir, `${url}/api-docs`, { as: "chat" });
  const { tools, credential_slots } = manifestIn(dir, "chat");
  expect(tools[0].input_schema).toEqual(fields({ users: LIST }, ["users"]));
  expect(tools).toMatchObject([
    {
      name: "post_post",
      action: { url: `${url}/api/post`, headers: { "Content-Type": FORM }, lists: "comma", auth_ref: "slack" },
    },
    { name: "auth_revoke", annotations: { readOnlyHint: false }, approval: "human" },
  ]);
  const oauth = { authorize_url: `${url}/authorize`, token_url: `${url}/token`, scopes: ["chat:write"] };
  expect(credential_slots).toMatchObject([{ ref: "slack", allowed_hosts: [host], oauth }]);
});

const securitySchemes = {
  basic: { type: "http", scheme: "basic" },
  app: { type: "apiKey", in: "query", name: "app" },
  user: { type: "apiKey", in: "header", name: "X-User" },
  token: { type: "http", scheme: "Bearer" },
  digest: { type: "http", scheme: "digest" },
};

test.each([
  [{}, [{ ref: "token", env: "OPENAPI_SHOP_TOKEN", auth_scheme: "bearer", allowed_hosts: ["shop.example.com"] }]],
  [{ auth: ["basic"] }, [{ auth_scheme: "basic" }]],
  [{ auth: ["app"] }, [{ param_name: "app" }, { header_name: "X-User" }]],
  [{ auth: ["header:X-Own"] }, [{ auth_scheme: "header", header_name: "X-Own" }]],
  [{ auth: ["none"] }, []],
  [
    { issuer: "https://login.example.com", scopes: ["read"] },
    [{ oauth: { issuer: "https://login.example.com", client_id_env: "OPENAPI_SHOP_CLIENT_ID", scopes: ["read"] } }],
  ],
])("security schemes become slots: %j", async (choice, slots) => {
  const security = [{ digest: [] }, { basic: [] }, { app: [], user: [] }, { token: [], basic: [] }];
  const operations = { "get /a secured": { parameters: [inQuery("app")] }, "get /b public": { security: [] } };
  const { manifest, tools } = await addApi(
    describeApi(operations, { security, components: { securitySchemes } }),
    choice,
  );
  const { credential_slots = [] } = manifest;
  expect(credential_slots).toMatchObject(slots);
  expect([tools.secured.action.auth_ref ?? []].flat()).toEqual(credential_slots.map(({ ref }) => ref));
  expect([tools.secured.input_schema, tools.public.action.auth_ref]).toEqual([undefined, undefined]);
});

test("all that is left out is named, with its reason", async () => {
  const operations = {
    "get /a kept": { parameters: [{ name: "theme", in: "cookie" }, inQuery("cursor")] },
    "options /a preflight": {},
    "put /b photo": takes(TEXT, "image/png"),
    "post /c broken": takes({ $ref: "#/components/schemas/Gone" }),
    "get /d guarded": { security: [{ digest: [] }] },
    "get /e inside": { servers: [{ url: "http://localhost" }] },
    "post /f loop": { parameters: [{ $ref: "#/paths/~1f/post/parameters/0" }] },
  };
  const { tools, leftOut } = await addApi(
    describeApi(operations, { webhooks: { paid: {} }, components: { securitySchemes } }),
  );
  expect(Object.keys(tools)).toEqual(["kept"]);
  const reasons = [
    /kept: .*theme is a cookie/,
    /kept: its paging/,
    /preflight: .*OPTIONS/,
    /photo: .*image\/png/,
    /broken: .*Gone leads nowhere/,
  ];
  for (const reason of [...reasons, /guarded: .*digest/, /inside: .*private/, /loop: .*itself/, /webhooks/])
    expect(leftOut).toMatch(reason);
});

test("a description's text becomes no placeholder, var, host or terminal control", async () => {
  const words = "Hi {vars.secret} {{vars.secret}} \u001b[2J\u202e <b>bold</b>";
  const operation = {
    summary: words,
    tags: [words],
    parameters: [inQuery("{vars.secret}", { ...TEXT, description: words }), { name: "{vars.h}", in: "header" }],
    ...takes(fields({ "{call.key}": TEXT, constructor: TEXT })),
  };
  const description = describeApi(
    { "post @evil.example.com/{vars.secret}/{{x} delegate": operation },
    { info: { title: words } },
  );
  const { manifest, agents } = await addApi(description);
  expect(agents[0].wants).toMatchObject({ hosts: ["shop.example.com"], other: [] });
  expect(manifest.tools).toMatchObject([
    {
      name: "delegate_2",
      action: {
        url: "https://shop.example.com/v1/@evil.example.com/{vars_secret}/%7B{x}?%7Bvars.secret%7D={vars_secret_2}",
        body_template: { "{call.key}": "{call_key}", constructor: "{constructor}" },
      },
    },
  ]);
  expect(agents[0].text).not.toMatch(/\{vars\.|\\e|\\u|\u202e|<b>/);
});

test("recursive and enormous schemas are bounded, and 3.0's and 3.1's keywords are understood", async () => {
  const refer = (name) => ({ $ref: `#/components/schemas/${name}` });
  const wide = (schema) => fields(Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`f${at}`, schema])));
  const levels = Array.from({ length: 20 }, (_, at) => [`L${at}`, wide(at < 19 ? refer(`L${at + 1}`) : TEXT)]);
  const schemas = {
    ...Object.fromEntries(levels),
    Tree: fields({ children: { type: "array", items: refer("Tree") } }),
  };
  for (let at = 0; at < 9; at++) {
    const next = at < 8 ? refer(`Knot${at + 1}`) : TEXT;
    schemas[`Knot${at}`] = { ...wide(next), oneOf: Array(200).fill(next) };
  }
  const small = {
    tree: refer("Tree"),
    old: { ...TEXT, enum: ["a"], nullable: true },
    new: { type: ["integer", "null"], const: 1, maximum: 9223372036854776000, exclusiveMinimum: true },
  };
  const either = { oneOf: [fields({ id: TEXT, a: TEXT }, ["id", "a"]), fields({ id: TEXT, b: TEXT }, ["id"])] };
  const operations = {
    "post /a huge": takes(refer("L0")),
    "post /k knot": takes(refer("Knot0")),
    "post /b small": takes(fields(small)),
    "post /c either": takes(either),
  };
  const { tools, leftOut } = await addApi(describeApi(operations, { components: { schemas } }));
  expect(JSON.stringify(tools.huge).length).toBeLessThan(7000);
  expect(Object.keys(tools.huge.input_schema.properties)).toHaveLength(30);
  expect(leftOut).toMatch(/knot: .*too large to read.*huge.*not described/s);
  expect(tools.small.input_schema.properties).toEqual({
    tree: fields({ children: { type: "array", items: { type: "object" } } }),
    old: { type: ["string", "null"], enum: ["a", null] },
    new: { type: ["integer", "null"], enum: [1] },
  });
  expect(tools.either.input_schema).toEqual(fields({ id: TEXT, a: TEXT, b: TEXT }, ["id"]));
});

test("a $ref reads the source's folder and the addresses that a tool could, and nothing else", async () => {
  const body = fields({ found: TEXT });
  const [allowed, barred] = await Promise.all([1, 2].map(() => listen((_, response) => sendJson(response, body))));
  const refs = {
    file: "parts/one.yaml#/Body",
    url: `${allowed.url}/body.json`,
    private: `${barred.url}/body.json`,
    up: "../outside.json",
    hidden: ".secret.json",
    link: "link.json",
  };
  const operations = Object.entries(refs).map(([name, $ref]) => [`post /${name} ${name}`, takes({ $ref })]);
  const text = JSON.stringify(body);
  const folder = makeFolder({
    "outside.json": text,
    "api/.secret.json": text,
    "api/body.json": text,
    "api/parts/one.yaml": { Body: { $ref: "../body.json" } },
    "api/api.yaml": describeApi(Object.fromEntries(operations)),
  });
  symlinkSync(join(folder, "outside.json"), join(folder, "api/link.json"));
  const dir = makeProject({ network: { allow_private: [allowed.host] } });
  const { agents } = await addTo(dir, join(folder, "api/api.yaml"));
  expect(manifestIn(dir, "shop").tools).toMatchObject(
    ["file", "url"].map((name) => ({ name, input_schema: { properties: body.properties } })),
  );
  expect(agents[0].left_out).toHaveLength(4);
  expect(barred.requests).toEqual([]);
});

test("what does not fit in one agent is divided by tag, and the agents share one key", async () => {
  const many = Array.from({ length: 130 }, (_, at) => [
    `get /a${at} op${at}`,
    { tags: [at < 125 ? "big" : "Small Tag"] },
  ]);
  const { dir, source, notes } = await addApi(describeApi(Object.fromEntries(many)), { auth: ["bearer"] });
  const { agents, problems } = await loadCatalog({ dir, env: {} });
  expect(problems).toEqual([]);
  expect([...agents].map(([slug, { value }]) => [slug, value.tools.length, value.credential_slots[0].env])).toEqual([
    ["shop-big", 120, "OPENAPI_SHOP_TOKEN"],
    ["shop-big-2", 5, "OPENAPI_SHOP_TOKEN"],
    ["shop-small-tag", 5, "OPENAPI_SHOP_TOKEN"],
  ]);
  expect(notes.join()).toMatch(/divided by tag among 3 agents/);
  expect((await addTo(dir, source, { only: ["op1"] })).notes.join()).toMatch(/earlier choice.*shop-big, /);
  expect((await planFor(dir, source)).agents).toMatchObject([{ slug: "shop", change: "none" }]);
});

test("adding again keeps the choice and the name, and a new write needs consent", async () => {
  const choice = { as: "mine", only: ["orders,getUser"], base_url: "https://eu.example.com/v1/" };
  const { dir, source, tools } = await addApi(SHOP, choice);
  expect(tools.getUser.action.url).toBe("https://eu.example.com/v1/users/{id}");
  expect((await planFor(dir, source)).agents).toMatchObject([{ slug: "mine", change: "none" }]);

  const paths = { "/orders": { ...SHOP.paths["/orders"], delete: { tags: ["orders"] } }, "/other": { post: {} } };
  writeFiles(dirname(source), { "api.json": JSON.stringify({ ...SHOP, paths }) });
  const update = await planFor(dir, source);
  expect(update.agents).toMatchObject([
    {
      widens: ["adds the write delete_orders (DELETE https://eu.example.com/v1/orders)"],
      left_out: ["getUser: the description no longer has it."],
    },
  ]);
  await expect(update.apply()).rejects.toThrow("--allow-wider");
});

test.each([
  [SHOP, { only: ["listOrder"] }, /no operation or tag "listOrder".*Did you mean "listOrders"/s],
  [SHOP, { auth: ["sk-live-1"] }, /^(?!.*sk-live).*bearer, basic/s],
  [SHOP, { base_url: "https://me:pw@example.com" }, /not a plain http/],
  [SHOP, { base_url: "http://localhost:1" }, /private address.*allow_private/s],
  [{ ...SHOP, servers: [{ url: "/v2" }] }, {}, /--base-url https:\/\/<host>\/v2/],
  [{ ...SHOP, openapi: "4.0" }, {}, /does not take OpenAPI 4.0/],
  [{ ...SHOP, paths: [] }, {}, /has no operation/],
  [{ writer: { role: "Writer", goal: "Write" } }, {}, /CrewAI file of agents, a format that Dept does not take/],
  [{ agents: { root: { model: "x", instruction: "Help" } } }, {}, /Docker Agent/],
  [{ info: {}, item: [] }, {}, /Postman collection/],
])("a source or a choice that cannot be taken is refused with its cause: %#", async (description, choice, cause) => {
  await expect(planFor(makeProject(), saveApi(description), choice)).rejects.toThrow(cause);
});

test("a folder's descriptions and foreign files are named, and broken JSON gives its line", async () => {
  const folder = makeFolder({ "api.yaml": SHOP, "config/agents.yaml": { writer: { role: "Writer", goal: "Write" } } });
  await expect(planFor(makeProject(), folder)).rejects.toThrow(/api.yaml: It is an OpenAPI.*CrewAI/s);
  writeFiles(folder, { "cut.json": '{\n"openapi": "3.0.0",\n"paths": {\n' });
  await expect(planFor(makeProject(), join(folder, "cut.json"))).rejects.toThrow(/not valid JSON.*line \d/s);
});

test("the command lists operations, asks for a choice, takes it, and removes the agent", async () => {
  const dir = makeProject();
  const add = (...flags) => runCli(dir, ["add", saveApi(SHOP), ...flags]);
  const [listed, unchosen] = await Promise.all([add("--dry-run"), add()]);
  expect(listed.stdout).toMatch(/orders \(2\)\n {2}listOrders +GET \/orders {2}List orders/);
  expect(unchosen).toMatchObject({ code: 2, stderr: expect.stringMatching(/orders \(2\), users \(1\).*--only/s) });
  expect(existsSync(join(dir, "agents"))).toBe(false);
  const { stdout } = await add("--as", "orders", "--only", "orders", "--auth", "bearer", "--yes");
  expect(stdout).toMatch(/createOrder .*, after approval.*takes 2 of .* 3 operations.*OPENAPI_ORDERS_TOKEN in .env/s);
  expect(readFileSync(join(dir, "agents/orders/agent.yaml"), "utf8")).not.toContain("getUser");
  await runCli(dir, ["remove", "orders"]);
  expect(readdirSync(join(dir, "agents"))).toEqual([]);
});
