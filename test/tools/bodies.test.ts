import fc from "fast-check";
import Stripe from "stripe";
import { expect, test } from "vitest";
import { renderRequest } from "../../src/tools/http/render.ts";
import { rounds, textOf } from "../rig/fuzz.ts";
import { listen, sendJson } from "../rig/server.ts";
import { oneTool, takes } from "./one-tool.ts";

const url = "https://shop.example.com/";
const typed = (type) => ({ "Content-Type": type });
const FORM = typed("application/x-www-form-urlencoded");
const MULTIPART = typed("multipart/form-data");
const AWKWARD = textOf(..."\"'\\[]&=+%!*()~ \r\n<>字😀", "--", "a");

const render = (action, args) => renderRequest({ url, method: "POST", ...action }, args, {}, "the-key");
const readParts = ({ headers, body }) => new Response(body, { headers }).formData();

test("SV2: a form is, byte for byte, what Stripe's SDK sends for the same values", async () => {
  const server = await listen((_request, response) => sendJson(response, {}));
  const { hostname: host, port } = new URL(server.url);
  const stripe = new Stripe("sk_test_dummy", { host, port, protocol: "http", telemetry: false });
  const leaf = fc.oneof(AWKWARD, fc.integer(), fc.boolean(), fc.constantFrom(null, 19.99));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      leaf,
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(AWKWARD, tie("value"), { maxKeys: 3, noNullPrototype: true }),
    ),
  }));
  const usual = { charge: "ch_1", metadata: { order: "7" }, expand: ["charge"], items: [{ price: "p", quantity: 2 }] };
  const property = fc.asyncProperty(fc.record({ a: value, b: value }), async (values) => {
    await stripe.rawRequest("POST", "/v1/refunds", values);
    expect(render({ headers: FORM }, values).body).toBe(server.requests.at(-1).raw);
  });
  await fc.assert(property, { ...rounds(100), examples: [[usual]] });

  const rig = await oneTool({ action: { headers: FORM } });
  await rig.make(usual);
  expect(rig.sent[0].raw).toBe("charge=ch_1&metadata[order]=7&expand[0]=charge&items[0][price]=p&items[0][quantity]=2");
});

test.each([
  [undefined, "tag=a&tag=b", "tag[0]=a&tag[1]=b"],
  ["repeat", "tag=a&tag=b", "tag=a&tag=b"],
  ["indexed", "tag[0]=a&tag[1]=b", "tag[0]=a&tag[1]=b"],
  ["comma", "tag=a,b", "tag=a,b"],
])("with lists: %s, a list is %s in a query and %s in a form", (lists, inQuery, inForm) => {
  const args = { tag: ["a", "b"] };
  for (const action of [{ url }, { url: `${url}?tag={tag}` }]) {
    expect(decodeURIComponent(render({ ...action, method: "GET", lists }, args).url)).toBe(`${url}?${inQuery}`);
  }
  expect(decodeURIComponent(render({ headers: FORM, lists }, args).body)).toBe(inForm);
});

test("a nested argument has brackets in a query, and cannot reach a parameter that the file wrote", () => {
  const action = { method: "GET", url: `${url}?filter[owner]=me&team=1` };
  const args = { filter: { owner: "you", state: "open" }, team: { $ne: 1 }, created: { gte: 5 } };
  const { search } = new URL(render(action, args).url);

  expect(decodeURIComponent(search)).toBe("?filter[owner]=me&team=1&filter[state]=open&created[gte]=5");
  expect(render(action, { filter: "all" }).url).toBe(action.url);
});

test("SV4: a multipart body carries fields and files of text", async () => {
  const body_template = { title: "{title}", tags: "{tags}", file: { filename: "{name}", content: "{text}" } };
  const fields = takes({ title: "string", tags: "array", name: "string", text: "string" });
  const rig = await oneTool({ action: { headers: MULTIPART, body_template }, ...fields });
  await rig.make({ title: "Größe", tags: ["a", "b"], name: "r.csv", text: "a,b\r\n1,2" }, { title: "No file" });
  const forms = await Promise.all(rig.sent.map(({ headers, raw }) => readParts({ headers, body: raw })));
  const [withFile, without] = forms.sort((a, b) => b.has("file") - a.has("file"));

  expect([withFile.get("title"), ...withFile.getAll("tags")]).toEqual(["Größe", "a", "b"]);
  expect([withFile.get("file").name, await withFile.get("file").text()]).toEqual(["r.csv", "a,b\r\n1,2"]);
  expect([...without]).toEqual([["title", "No file"]]);
});

test("no text can end its part of a multipart body, or add one", async () => {
  const boundary = render({ headers: MULTIPART }, { a: "" }).headers["content-type"].split("=")[1];
  const text = fc.array(fc.oneof(AWKWARD, fc.constant(`\r\n--${boundary}\r\n`))).map((pieces) => pieces.join(""));
  const property = fc.asyncProperty(text, async (text) => {
    const parts = [
      ...(await readParts(
        render({ headers: MULTIPART }, { [`a${text}`]: text, f: { filename: `f${text}`, content: text } }),
      )),
    ];
    expect([parts.length, parts[0][1], await parts[1][1].text()]).toEqual([2, text, text]);
  });
  await fc.assert(property, rounds(100));
});

test.each([
  ["text/plain", "Note: {text}", 'Note: <b a="1">&'],
  ["text/csv", "{text}", '<b a="1">&'],
  ["application/xml", "{text}", '<b a="1">&'],
  ["application/soap+xml; charset=utf-8", "<q>{text}</q>", "<q>&#60;b a=&#34;1&#34;&#62;&#38;</q>"],
])("SV4: a body of type %s from %s is sent as text", async (type, body_template, sent) => {
  const rig = await oneTool({ action: { headers: typed(type), body_template }, ...takes({ text: "string" }) });
  await rig.make({ text: '<b a="1">&' });

  expect(rig.sent).toMatchObject([{ raw: sent, headers: { "content-type": type } }]);
});

test.each([
  ["text/csv", "name\n{text}", "cannot keep a value from changing the meaning of text/csv"],
  ["application/json", { query: "query($id:ID!){note(id:$id){text}}" }, "Write { text }, with spaces"],
  ["text/plain", undefined, "is one text"],
  ["multipart/form-data", ["{text}"], "made of named fields"],
  ["json", undefined, "is not a media type"],
  ["{text}", "x", "takes no placeholders"],
])("a body of type %s from %j is refused at load", async (type, body_template, cause) => {
  const rig = await oneTool({ action: { headers: typed(type), body_template }, ...takes({ text: "string" }) });
  await expect(rig.make({})).rejects.toThrow(cause);
});

test("lines of JSON are sent as they are, and not as one JSON string", () => {
  const text = '{"a":1}\n{"b":2}\n';
  expect(render({ headers: typed("application/x-ndjson"), body_template: "{text}" }, { text }).body).toBe(text);
});

test.each(["query about {text}", '{ search(query: "is:open {text}") { id } }', "{ notes(first: {text}) { id } }"])(
  "a placeholder in the query %s is filled in",
  async (query) => {
    const rig = await oneTool({ action: { body_template: { query } }, ...takes({ text: "string" }) });
    await rig.make({ text: "7" });
    expect(rig.sent[0].body.query).toBe(query.replace("{text}", "7"));
  },
);

test.each([
  ["JSON", {}],
  ["a form", FORM],
  ["multipart", MULTIPART],
])("{call.key} in %s is the idempotency key, and the same write is still sent once", async (_type, headers) => {
  const action = { url: "/t?k={call.key}", headers, body_template: { meta: "{meta}", key: "{call.key}" } };
  const rig = await oneTool({ action, ...takes({ meta: "object" }) });
  const { told } = await rig.make({ meta: { a: 1, b: 2 } }, { meta: { b: 2, a: 1 } });
  const [{ url, raw, headers: sent }] = rig.sent;

  expect(rig.sent).toHaveLength(1);
  expect(url).toBe(`/t?k=${sent["idempotency-key"]}`);
  expect(raw).toContain(sent["idempotency-key"]);
  expect(told[1]).toContain("Not sent again");
});
