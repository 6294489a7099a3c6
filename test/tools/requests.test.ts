import fc from "fast-check";
import { expect, test } from "vitest";
import { renderRequest } from "../../src/tools/http/render.ts";
import { Unrenderable } from "../../src/tools/placeholders.ts";
import { rounds, textOf } from "../rig/fuzz.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, setUp } from "../rig/project.ts";
import { oneTool, takes } from "./one-tool.ts";

const AWKWARD = `a/b?c=d&e#f %20+"\\{n} $& @x:1`;
const queryOf = ({ url }) => [...new URLSearchParams(url.split("?")[1])];

test("an argument is data in the path, the query, a header and the body", async () => {
  const action = {
    url: "/t/{text}/x?q={text}&about=re-{text}",
    headers: { "X-Note": "note {text}" },
    body_template: { whole: "{text}", inside: "<{text}>", typed: ["{n}", "{flags}"], mixed: "n={n}", fixed: 1 },
  };
  const rig = await oneTool({ action, ...takes({ text: "string", n: "number", flags: "object" }) });
  const { told } = await rig.make({ text: AWKWARD, n: 1.5, flags: { on: true } });

  const [sent] = rig.sent;
  expect(sent.path.split("/").map(decodeURIComponent)).toEqual(["", "t", AWKWARD, "x"]);
  expect(Object.fromEntries(queryOf(sent))).toEqual({ q: AWKWARD, about: `re-${AWKWARD}` });
  expect(sent.headers["x-note"]).toBe(`note ${AWKWARD}`);
  const typed = [1.5, { on: true }];
  expect(sent.body).toEqual({ whole: AWKWARD, inside: `<${AWKWARD}>`, typed, mixed: "n=1.5", fixed: 1 });
  expect(told).toEqual(['{"done":"t"}']);
});

test("any text either comes back out of the URL unchanged, in its own place, or is refused", () => {
  const pieces = fc.constantFrom(..."./\\?#&=%@:; \n\0é字😀", "..", "%2e", "%2F", "{b}", "x");
  const action = { type: "http", url: "https://shop.example.com/one/{a}/{a}{b}/end?q={b}&fixed=1" };
  const urlFor = (args) => {
    try {
      return new URL(renderRequest(action, args, {}).url);
    } catch (error) {
      if (!(error instanceof Unrenderable)) throw error;
    }
  };
  const property = fc.property(fc.string({ unit: pieces }), fc.string({ unit: pieces }), (a, b) => {
    const url = urlFor({ a, b });
    fc.pre(url !== undefined);
    expect(url.origin).toBe("https://shop.example.com");
    expect(url.pathname.split("/").map(decodeURIComponent)).toEqual(["", "one", a, a + b, "end"]);
    expect(`${[...url.searchParams]}`).toBe(`q,${b},fixed,1`);
  });
  fc.assert(property, rounds(1000));
});

test("any value comes back out of a JSON body, a form and the query unchanged, in its own place", () => {
  const text = fc.oneof(textOf(...'"\\{}&=+% \n字😀', "{text}", "$&"), fc.string({ unit: "grapheme" }));
  const url = "https://shop.example.com/";
  const body_template = { whole: "{value}", inside: ["<{text}>"] };
  const headers = { "Content-Type": "application/x-www-form-urlencoded" };
  const property = fc.property(text, fc.jsonValue(), (text, value) => {
    const json = renderRequest({ url, method: "POST", body_template }, { text, value }, {});
    expect(json.body).toBe(JSON.stringify({ whole: value, inside: [`<${text}>`] }));
    const form = renderRequest({ url, method: "POST", headers }, { [text]: text }, {});
    expect([...new URLSearchParams(form.body)]).toEqual([[text, text]]);
    const query = renderRequest({ url: `${url}?fixed=1` }, { fixed: 2, [`a${text}`]: text }, {});
    expect([...new URL(query.url).searchParams].flat()).toEqual(["fixed", "1", `a${text}`, text]);
  });
  fc.assert(property, rounds(300));
});

test("a value that would climb the path, empty a segment or break a header is refused, and nothing is sent", async () => {
  const rig = await oneTool({ action: { url: "/t/{id}", headers: { "x-a": "{h}" } }, ...takes({ id: {}, h: {} }) });
  const climbs = ["..", ".", "../admin", "a/../b", "..\\a", "%2e%2E", "..;x"].map((id) => ({ id }));
  const breaks = ["a\r\nx-b: 1", "a\n", "\0", "字"].map((h) => ({ id: 1, h }));
  const { told } = await rig.make(...climbs, { id: "" }, { id: null }, {}, ...breaks);

  expect(told).toEqual([
    ...climbs.map(() => "The call was not made: id may not climb the path."),
    ...Array(3).fill("The call was not made: id is needed, and may not be empty."),
    ...breaks.map(() => "The call was not made: the x-a header can hold only one line of ASCII."),
  ]);
  expect(rig.sent).toEqual([]);
});

test.each(["https://{h}/", "https://a.example{h}", "https://a.example:{h}/", "https://{vars.h}/", "{h}", "https:/{h}"])(
  "the URL %s, whose host a value could change, refuses the run",
  async (url) => {
    const rig = await setUp({
      agents: ({ tool }) => ({ a: { tools: [tool("t", { action: { url }, ...takes({ h: "string" }) })] } }),
    });
    await expect(rig.run("Go", { name: "a" })).rejects.toThrow(/could change the host|not a plain http/);
  },
);

test("with no body_template, the body is the declared arguments that are not used elsewhere", async () => {
  const fields = takes({ id: "string", key: "string", note: "string", size: { type: "number", default: 3 } });
  const rig = await oneTool({ action: { url: "/t/{id}", headers: { "x-key": "{key}" } }, ...fields });
  await rig.make({ id: "7", key: "k", note: "größer 字" });

  expect(rig.sent).toMatchObject([{ path: "/t/7", headers: { "content-type": "application/json" } }]);
  expect(rig.sent[0].body).toEqual({ note: "größer 字", size: 3 });
});

test("a GET puts its unused arguments in the query, but never beside a parameter that the file wrote", async () => {
  const rig = await oneTool({ action: { method: "get", url: "/t?owner=me" } });
  await rig.make({ tag: ["a", "b c"], owner: "you", page: 2, none: null });

  expect(rig.sent).toMatchObject([{ method: "GET", url: "/t?owner=me&tag=a&tag=b%20c&page=2", raw: "" }]);
});

test("an argument that is left out takes its query parameter, header and body field with it", async () => {
  const action = { url: "/t?a={x}&b=1", headers: { "x-a": "{x}" }, body_template: { a: "{x}", b: 1 } };
  const rig = await oneTool({ action, ...takes({ x: "string" }) });
  await rig.make({});

  expect(rig.sent).toMatchObject([{ url: "/t?b=1", raw: '{"b":1}' }]);
  expect(rig.sent[0].headers).not.toHaveProperty("x-a");
});

test("a DELETE with nothing left to send has no body", async () => {
  const rig = await oneTool({ action: { method: "DELETE", url: "/t/{id}" }, ...takes({ id: "string" }) });
  await rig.make({ id: "7" });

  expect(rig.sent).toMatchObject([{ method: "DELETE", url: "/t/7", raw: "" }]);
});

test("a form's content type gives a form", async () => {
  const rig = await oneTool({ action: { headers: { "Content-Type": "application/x-www-form-urlencoded" } } });
  await rig.make({ note: "a&b=c", n: 1 });

  expect(rig.sent[0].raw).toBe("note=a%26b%3Dc&n=1");
});

test("arguments that break the schema, and numbers that would not be sent as written, are refused", async () => {
  const rig = await oneTool(takes({ n: "number", id: "string" }));
  const exact = '{"n": 0.123456789012345000, "id": "12345678901234567891"}';
  const { told } = await rig.make({ n: "one" }, '{"n": 12345678901234567891}', '{"n": -1e999}', exact);

  expect(told).toEqual([
    expect.stringContaining("n must be number"),
    expect.stringContaining("12345678901234567891 is too long"),
    expect.stringContaining("1e999 is too long"),
    '{"done":"t"}',
  ]);
  expect(rig.sent).toHaveLength(1);
});

test("a prompt-template gives its text back, and a value that looks like a placeholder stays text", async () => {
  const action = { type: "prompt-template", template: 'For {vars.who}: {topic} {tags}{absent} as {"a": 1}' };
  const rig = await oneTool({ action, ...takes({ topic: "string", tags: "array", absent: "string" }) });
  const { told } = await rig.makeWith({ vars: { who: "Ann" } }, { topic: "{vars.who} $&", tags: [1] });

  expect(told).toEqual(['For Ann: {vars.who} $& [1] as {"a": 1}']);
  expect(rig.sent).toEqual([]);
});

const FOR_A_CUSTOMER = { action: { url: "/t/{vars.customer}", body_template: { customer: "{vars.customer}" } } };

test("a var comes from whoever starts the run, whatever the model sends", async () => {
  const rig = await oneTool(FOR_A_CUSTOMER);
  await rig.makeWith({ vars: { customer: "c/1" } }, { customer: "2", "vars.customer": "2", vars: { customer: "2" } });

  expect(rig.sent).toMatchObject([{ path: "/t/c%2F1", body: { customer: "c/1" } }]);
});

test("missing vars refuse the run before any call, and are all named", async () => {
  const agent = () => ({ system_prompt: "You are a. Speak {vars.language}." });
  const rig = await oneTool({ ...FOR_A_CUSTOMER, approval: { when: "vars.tier != 'gold'" } }, { agent });
  const { code, stderr } = await rig.cli("run", "a", "Go", "--var", "customer=");

  expect(code).toBe(2);
  for (const name of ["language", "customer", "tier"]) expect(stderr).toContain(`--var ${name}=`);
  expect(rig.model.requests).toEqual([]);
});

test("a context keeps its vars: a later run may leave them out, and may not change them", async () => {
  const rig = await oneTool({ ...FOR_A_CUSTOMER, repeatable: true });
  await rig.makeWith({ context: "chat", vars: { customer: "1" } }, {});
  await rig.makeWith({ context: "chat" }, {});
  await expect(rig.makeWith({ context: "chat", vars: { customer: "2" } }, {})).rejects.toThrow("other vars");

  expect(rig.sent.map(({ path }) => path)).toEqual(["/t/1", "/t/1"]);
});

test("vars reach the prompts and tools of the whole tree, and a brief cannot read them", async () => {
  const rig = await setUp({
    team: hub(["boss", "b"]),
    agents: ({ tool, url }) => ({
      b: {
        system_prompt: "You are b. Serve {vars.id}, {x}.",
        tools: [tool("t", { action: { url: `${url}/t/{vars.id}` } })],
      },
    }),
    replies: { boss: [delegate("b", "Use {vars.id}"), "Done"], b: [call("t"), "Done"] },
  });
  await rig.run("Go", { vars: { id: "c7" } });

  const [first] = rig.model.callsOf("b");
  expect(first.body.messages[0].content).toContain("Serve c7, {x}.");
  expect(first.brief).toBe("Use {vars.id}");
  expect(rig.tools.requests[0].path).toBe("/t/c7");
});

test("an omitted argument is in neither the query nor the body, and expressions still read it", async () => {
  const action = { method: "GET", omit_arguments: ["charge"], select: "args.charge" };
  const rig = await oneTool({ action, ...takes({ charge: "string", limit: "integer" }) });
  const { told } = await rig.make({ charge: "ch_1", limit: 5 });
  expect([queryOf(rig.sent[0]), told]).toEqual([[["limit", "5"]], [expect.stringContaining("ch_1")]]);
  const post = { ...action, type: "http", method: "POST", url: rig.tools.url };
  expect(renderRequest(post, { charge: "ch_1", limit: 5 }, {}).body).toBe('{"limit":5}');
});
