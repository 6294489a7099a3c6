import { describe, expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { sendJson } from "../rig/server.ts";
import { READ_ONLY } from "../rig/tool-server.ts";
import { oneTool, takes } from "./one-tool.ts";

const GET = { method: "GET" };
const answering = (body, status, headers) => ({
  handler: (_request, response) => sendJson(response, body, status, headers),
});
const resultOf = ({ events }) => events.find(({ type }) => type === "tool.ended")?.result;

describe("success", () => {
  test("SV1: a post that is answered 200 with ok: false has failed, and does not meet must_call", async () => {
    const rig = await oneTool(
      {},
      { ...answering({ ok: false, error: "not_in_channel" }), agent: () => ({ must_call: ["t"] }) },
    );
    const { result } = await rig.make({ text: "Hi" });

    expect(result.status).toBe("failed");
    expect(rig.model.requests[1].results).toEqual([expect.stringMatching(/says that it failed.*not_in_channel/)]);
  });

  test.each([
    [{ success: false }, false],
    [{ errors: [{ message: "Bad query" }] }, false],
    [{ data: null, errors: [{ message: "Denied" }] }, false],
    [{ data: { addComment: null }, errors: [{ message: "Locked" }] }, false],
    [{ data: { a: 1, b: null }, errors: [{ message: "No b" }] }, true],
    [{ created: 4, errors: ["Row 5 is empty"] }, true],
    [{ errors: [] }, true],
    [{ data: { productCreate: { product: null, userErrors: [{ message: "Title can't be blank" }] } } }, false],
    [{ data: { productCreate: { product: { id: 1 }, userErrors: [] } } }, true],
    [{ ok: true, result: { ok: false } }, true],
    [[{ ok: false }], true],
    [{ ok: "false" }, true],
  ])("a 200 with %j is a success: %s", async (body, isOk) => {
    const outcome = await (await oneTool({}, answering(body))).make({});

    expect(resultOf(outcome).ok).toBe(isOk);
    expect(Boolean(outcome.result.degraded)).toBe(!isOk);
  });

  test("a failure is seen in an answer that is cut", async () => {
    const rig = await oneTool(
      { action: { max_response_bytes: 20 } },
      answering({ ok: false, error: "not_in_channel" }),
    );
    expect(resultOf(await rig.make({})).ok).toBe(false);
  });

  const FAILED = 'response.body.status != "failed"';
  test.each([
    [FAILED, 200, { status: "succeeded" }, true],
    [FAILED, 200, { status: "failed" }, false],
    [FAILED, 400, { status: "invalid" }, false],
    [FAILED, 200, { ok: false }, false],
    ["true", 200, { success: false }, true],
    ["response.status in [200, 404]", 404, {}, true],
    ["response.status != 404", 401, {}, false],
    ['response.headers["x-result"] == args.want', 200, {}, true],
  ])("succeeds_when: %s, at %i with %j, gives %s", async (succeeds_when, status, body, isOk) => {
    const rig = await oneTool({ action: { succeeds_when } }, answering(body, status, { "X-Result": "saved" }));
    expect(resultOf(await rig.make({ want: "saved" })).ok).toBe(isOk);
  });

  test.each([
    ["lacks the field", FAILED, 200, { id: 1 }, "response.body.status, which is not there"],
    ["is a page of HTML", FAILED, 200, "<html>", "which is not there"],
    ["is a 303 that was not expected", "response.status == 201", 303, {}, "HTTP 303"],
    ["is Slack's internal_error", undefined, 200, { ok: false, error: "internal_error" }, "internal_error"],
    ["is Slack's fatal_error", "response.body.ok", 200, { ok: false, error: "fatal_error" }, "fatal_error"],
    ["is a 5xx", "response.status != 404", 500, {}, "HTTP 500"],
  ])("the outcome of a write is unknown when its answer %s", async (_case, succeeds_when, status, body, cause) => {
    const rig = await oneTool({ action: { succeeds_when } }, answering(body, status));
    const { result } = await rig.make({});

    expect(result.pending).toMatchObject([{ kind: "outcome_unknown", rule: expect.stringContaining(cause) }]);
  });

  test.each([
    ["ok: false", {}, { ok: false }, 2],
    ["a GraphQL request that never ran", {}, { errors: [{}] }, 2],
    ["a GraphQL mutation that began", {}, { data: null, errors: [{}] }, 1],
    ["succeeds_when", { succeeds_when: FAILED }, { status: "failed" }, 1],
    ["succeeds_when with no_effect", { succeeds_when: FAILED, no_effect: [200] }, { status: "failed" }, 2],
  ])("a write that fails by %s is sent again only if it can have done nothing", async (_case, action, body, sends) => {
    const rig = await setUp({
      handlers: { pay: () => body },
      agents: ({ tool }) => ({
        a: { tools: [tool("pay", { action, max_amount: 10, ...takes({ amount: "number" }) })] },
      }),
      replies: { a: [call("pay", { amount: 10 }), call("pay", { amount: 10 }), "Done"] },
    });
    await rig.run();

    expect(rig.tools.requests).toHaveLength(sends);
  });
});

describe("headers and redirects", () => {
  test.each([
    [
      200,
      [1],
      { link: '<https://x.example/?page=3>; rel="last", </t?page=2>; rel="next"' },
      "There is a next page: /t?page=2]",
    ],
    [200, { data: [1], has_more: true }, {}, "There is a next page.]"],
    [200, { ok: true, members: [1], response_metadata: { next_cursor: "abc" } }, {}, "There is a next page.]"],
    [200, { value: [1], "@odata.nextLink": "/t?skip=1" }, {}, "There is a next page.]"],
    [200, { startAt: 50, maxResults: 50, total: 52, issues: [1] }, {}, "There is a next page.]"],
    [200, { values: [1], isLast: false }, {}, "There is a next page.]"],
    [200, { results: [1], page: 1, total_pages: 2 }, {}, "There is a next page.]"],
    [
      200,
      { data: { shop: { orders: { nodes: [1], pageInfo: { hasNextPage: true } } } } },
      {},
      "There is a next page.]",
    ],
    [202, {}, { location: "/jobs/7", "retry-after": "120" }, "[Location: /jobs/7]\n[Retry-After: 120]"],
    [429, {}, { "retry-after": "3600" }, "[Retry-After: 3600]"],
  ])("SV3: the model is told what a %i with %j and %j says", async (status, body, headers, note) => {
    const rig = await oneTool({ action: GET }, answering(body, status, headers));
    const { told } = await rig.make({});

    expect(told[0]).toContain(JSON.stringify(body));
    expect(told[0].endsWith(note), told[0]).toBe(true);
  });

  test.each([
    [[1], { link: '</t?page=1>; rel="prev"' }],
    [{ data: [1], meta: { has_more: false }, links: { next: "/t?after=1" } }, {}],
    [{ members: [1], response_metadata: { next_cursor: "" } }, {}],
    [{ startAt: 50, maxResults: 50, total: 51, issues: [1] }, {}],
    [{ lines: [1], total: 4200 }, {}],
    [{ data: { orders: { nodes: [1], pageInfo: { hasNextPage: false, endCursor: "a" } } } }, {}],
    [{ step: "build", next: "deploy" }, {}],
  ])("%j with %j is whole", async (body, headers) => {
    const { told } = await (await oneTool({ action: GET }, answering(body, 200, headers))).make({});
    expect(told).toEqual([JSON.stringify(body)]);
  });

  const keyed = {
    env: { SHOP_KEY: "dummy-shop-key" },
    agent: ({ host }) => ({ credential_slots: [{ ref: "shop", env: "SHOP_KEY", allowed_hosts: [host] }] }),
  };

  test("SV3: a read follows a redirect on its own origin, with its key, and a secret in a header is masked", async () => {
    const handler = ({ path }, response) =>
      path === "/t"
        ? sendJson(response, {}, 302, { location: "t/moved" })
        : sendJson(response, 1, 200, { location: "/?k=dummy-shop-key" });
    const rig = await oneTool({ action: { ...GET, auth_ref: "shop" } }, { ...keyed, handler });
    const { told } = await rig.make({});

    expect(rig.sent[1]).toMatchObject({ path: "/t/moved", headers: { authorization: "Bearer dummy-shop-key" } });
    expect(told).toEqual(["1\n[Location: /?k=[secret]]"]);
  });

  test("no redirect is followed in a circle, or for a write", async () => {
    const circle = await oneTool({ action: GET }, answering({}, 307, { location: "/t" }));
    const write = await oneTool({}, answering({}, 307, { location: "/t/new" }));
    for (const rig of [circle, write]) expect(resultOf(await rig.make({})).ok).toBe(false);

    expect([circle.sent, write.sent].map(({ length }) => length)).toEqual([6, 1]);
  });

  test("a search by POST gets its result by GET after a 303", async () => {
    const handler = ({ path }, response) => (path === "/t" ? sendJson(response, {}, 303, { location: "/t/7" }) : [7]);
    const rig = await oneTool(READ_ONLY, { handler });

    expect((await rig.make({ q: "x" })).told).toEqual(["[7]"]);
    expect(rig.sent[1]).toMatchObject({ method: "GET", raw: "" });
  });
});

describe("select", () => {
  const PULLS = '[{"id": 12345678901234567891, "constructor": 1, "labels": [{"name": "bug"}], "user": null}]';
  const handler = (_request, response) => response.writeHead(200).end(PULLS);

  test.each([
    [
      'response.body.map(p, {"id": p.id, "labels": p.labels.map(l, l.name)})',
      '[{"id":"12345678901234567891","labels":["bug"]}]',
    ],
    ["response.body.filter(p, p.user != null)", "[]"],
    ["response.body[0].labels[0].name", "bug"],
    ["response.body[0].user", "null"],
    ["size(response.body)", "1"],
  ])("%s gives %s", async (select, text) => {
    const outcome = await (await oneTool({ action: { ...GET, select } }, { handler })).make({});

    expect(outcome.told).toEqual([text]);
    expect(JSON.stringify(outcome.events)).not.toContain("constructor");
  });

  test.each([
    ["response.body.map(p, p.titel)", "No such key: titel"],
    ["response.body.data.filter(p, p.user != null)", "which is not there"],
    ["response.body.data", "select reads response.body.data, which is not there"],
  ])("%s fails a read, leaves a write done, and shows nothing of the body", async (select, cause) => {
    const read = await (await oneTool({ action: { ...GET, select } }, { handler })).make({});
    const write = await (await oneTool({ action: { select } }, { handler })).make({});

    expect(resultOf(read)).toMatchObject({ ok: false, text: expect.stringContaining(cause) });
    expect(resultOf(write)).toMatchObject({ ok: true, text: expect.stringContaining("so it was done") });
    expect(write.result.degraded).toBe(true);
    expect(JSON.stringify([read.events, write.events])).not.toContain("bug");
  });

  test("one field below a null does not make all that was selected null", async () => {
    const select = '{"id": response.body.id, "by": response.body.user.login}';
    const rig = await oneTool({ action: { ...GET, select } }, answering({ id: 1, user: null }));

    expect(resultOf(await rig.make({}))).toMatchObject({ ok: false, text: expect.stringContaining("login") });
  });

  test("a body that is cut, or holds too many values, is not parsed", async () => {
    const action = { ...GET, select: "response.body" };
    const cut = await oneTool({ action: { ...action, max_response_bytes: 10 } }, { handler });
    const flood = await oneTool({ action }, answering(Array(200_001).fill(0)));

    expect((await cut.make({})).told).toEqual([expect.stringContaining("larger than max_response_bytes")]);
    expect((await flood.make({})).told).toEqual([expect.stringContaining("holds more than 200000 values")]);
  });

  test("a var that an expression reads must be given", async () => {
    const rig = await oneTool({ action: { ...GET, select: "vars.customer" } });

    await expect(rig.make({})).rejects.toThrow("customer");
    expect((await rig.makeWith({ vars: { customer: "42" } }, {})).told).toEqual(["42"]);
  });
});

test.each([
  [{ select: "respons.body" }, /"respons" is not known here.*response/s],
  [{ select: "response.json" }, 'response has no field "json"'],
  [{ select: "steps.a.output" }, '"steps" is not known here'],
  [{ select: "response.body.map(a, response.body.map(b, b))" }, "nested in another"],
  [{ succeeds_when: "response.status" }, "does not give true or false"],
  [{ succeeds_when: 'response.headers["X-Ok"] == "1"' }, 'Write "x-ok"'],
  [{ paging: { by: "link" } }, "Only a read has pages"],
  [{ ...GET, paging: { by: "link", next: "response.body.next" } }, "either `by` or `next`"],
  [{ ...GET, paging: { max_pages: 3 } }, "either `by` or `next`"],
  [{ ...GET, paging: { by: "page" } }, "?page=1 in the URL"],
  [{ ...GET, paging: "link" }, "{by: link}"],
])("%j is refused at load", async (action, cause) => {
  await expect((await oneTool({ action })).make({})).rejects.toThrow(cause);
});
