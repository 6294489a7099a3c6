import { expect, test } from "vitest";
import { listen, sendJson } from "../rig/server.ts";
import { READ_ONLY } from "../rig/tool-server.ts";
import { calls, failuresOf } from "../testing/rig.ts";
import { oneTool } from "./one-tool.ts";

const ALL = Array.from({ length: 7 }, (_, id) => ({ id }));
const SIZE = 3;
const from = (start) => ALL.slice(start, start + SIZE);
const after = (start) => (start + SIZE < ALL.length ? start + SIZE : undefined);
const param = ({ url }, name) => Number(new URL(url, "http://127.0.0.1").searchParams.get(name) ?? 0);

// Each pages in the way of the service that it is named for.
function github(request, response) {
  const page = param(request, "page") || 1;
  const link = `<http://${request.headers.host}/t?page=${page + 1}>; rel="next"`;
  sendJson(response, from((page - 1) * SIZE), 200, after((page - 1) * SIZE) ? { link } : {});
}
function stripe(request) {
  const start = request.url.includes("starting_after") ? param(request, "starting_after") + 1 : 0;
  return { object: "list", data: from(start), has_more: after(start) !== undefined };
}
function slack(request) {
  const start = Number(new URLSearchParams(request.raw).get("cursor") ?? param(request, "cursor"));
  return { ok: true, members: from(start), response_metadata: { next_cursor: String(after(start) ?? "") } };
}
function odata(request) {
  const next = after(param(request, "$skip"));
  return {
    value: from(param(request, "$skip")),
    "@odata.nextLink": next && `http://${request.headers.host}/t?$skip=${next}`,
  };
}
function graphql({ body: { variables } }) {
  const start = Number(variables.after ?? 0);
  const pageInfo = { hasNextPage: after(start) !== undefined, endCursor: String(start + SIZE) };
  return { data: { issues: { nodes: variables.first === SIZE ? from(start) : [], pageInfo } } };
}
const fromZero = (request) => ({ content: from(param(request, "page") * SIZE) });
const jira = (request) => ({ total: ALL.length, issues: from(param(request, "startAt")) });

const LINK = { by: "link" };
const PAGE_ONE = { url: "/t?page=1" };
const SLACK = { next: "response.body.response_metadata.next_cursor", param: "cursor" };
const STRIPE_NEXT = "response.body.has_more ? response.body.data[size(response.body.data) - 1].id : null";
const ISSUES = "response.body.data.issues";

async function read(paging, handler, { action, args = {}, ...more } = {}) {
  const rig = await oneTool({ action: { method: "GET", paging, ...action }, ...READ_ONLY }, { handler, ...more });
  const { told, result, events } = await rig.make(args);
  const [text, note] = told[0].split("\n");
  return { text, note, result, sent: rig.sent, isOk: events.find(({ type }) => type === "tool.ended").result.ok };
}

test.each([
  ["a Link header", LINK, github, 3],
  ["the last item's id", { next: STRIPE_NEXT, param: "starting_after", items: "response.body.data" }, stripe, 3],
  ["a cursor", SLACK, slack, 3],
  [
    "a cursor in a form",
    SLACK,
    slack,
    3,
    { method: "POST", headers: { "Content-Type": "application/x-www-form-urlencoded" } },
  ],
  ["a URL in the body", { next: 'response.body["@odata.nextLink"]' }, odata, 3],
  ["page numbers", { by: "page" }, github, 4, PAGE_ONE],
  ["page numbers from 0", { by: "page" }, fromZero, 4, { url: "/t?page=0" }],
  ["page numbers that end at the limit", { by: "page", max_pages: 3, max_items: 7 }, github, 4, PAGE_ONE],
  ["an offset", { by: "offset", param: "startAt" }, jira, 4],
  [
    "GraphQL's variables",
    {
      next: `${ISSUES}.pageInfo.hasNextPage ? ${ISSUES}.pageInfo.endCursor : ""`,
      param: "variables.after",
      items: `${ISSUES}.nodes`,
    },
    graphql,
    3,
    { method: "POST", body_template: { query: "query { issues }", variables: { first: SIZE } } },
  ],
])("SV3: a list is read whole by %s", async (_way, paging, handler, requests, action) => {
  const { text, note, result, sent } = await read(paging, handler, { action });

  expect(JSON.parse(text)).toEqual(ALL);
  expect([note, result.status, result.degraded, sent.length]).toEqual([undefined, "completed", false, requests]);
  expect(new Set(sent.map(({ headers }) => headers["idempotency-key"])).size).toBe(requests);
});

test("select runs on each page, and a page that it empties does not end the list", async () => {
  const action = { url: "/t?page=1&q=a%20b", select: "response.body.filter(p, p.id % 6 == 0).map(p, p.id)" };
  const { text, sent } = await read({ by: "page" }, github, { action });

  expect(text).toBe("[0,6]");
  expect(sent[1].url).toBe("/t?q=a%20b&page=2");
});

test("a list starts at the page that was asked for, and until ends it with no gap", async () => {
  const paging = { by: "page", until: "response.body.exists(p, p.id >= args.last)" };
  const { text, result, sent } = await read(paging, github, { action: { url: "/t?page=2" }, args: { last: 4 } });

  expect([JSON.parse(text), result.degraded, sent.length]).toEqual([from(3), false, 1]);
});

const onPageTwo = (answer) => (request, response) =>
  param(request, "page") === 2 ? answer(response) : github(request, response);

test.each([
  ["max_pages (2)", { ...LINK, max_pages: 2 }, github, 6],
  ["max_pages (2)", { by: "page", max_pages: 2 }, github, 6, PAGE_ONE],
  ["max_items (4)", { ...LINK, max_items: 4 }, github, 4],
  ["page 2 failed with HTTP 403", LINK, onPageTwo((response) => sendJson(response, {}, 403)), 3],
  ["page 2 failed with HTTP 200", LINK, onPageTwo(() => ({ ok: false })), 3],
  [
    "page 2 failed with HTTP 429",
    LINK,
    onPageTwo((response) => sendJson(response, {}, 429, { "retry-after": "900" })),
    3,
  ],
  ["is not one list", LINK, onPageTwo(() => "<html>"), 3],
  ["page 2 repeats an earlier one", { by: "page" }, ({ url }) => ({ data: from(0), url }), 3, PAGE_ONE],
  ["response.body.dat, which is not there", { next: STRIPE_NEXT.replaceAll("data", "dat"), param: "after" }, stripe, 3],
  ["paging.next gave nothing", { next: 'has(response.body.more) ? "3" : null', param: "after" }, stripe, 3],
  ["page 3 repeats an earlier one", { next: '"3"', param: "cursor" }, slack, 6],
  ["paging needs `next`", LINK, stripe, 3],
  ["paging needs `param`", { next: SLACK.next }, slack, 3],
  ["response.body.next_cursor, which is not there", { ...SLACK, next: "response.body.next_cursor" }, slack, 3],
])(
  "a list that is cut short says %s, keeps what it has, and degrades the run",
  async (cause, paging, handler, count, action) => {
    const { text, note, result } = await read(paging, handler, { action });

    expect(JSON.parse(text)).toEqual(ALL.slice(0, count));
    expect(note).toContain(`cut after ${count} items`);
    expect(result).toMatchObject({
      degraded: true,
      gaps: [{ code: "result_lost", message: expect.stringContaining(cause) }],
    });
  },
);

test("what a failed page says is for the model, and stays out of the gap that callers see", async () => {
  const handler = onPageTwo((response) => sendJson(response, { message: "Ann's account is locked" }, 403));
  const { note, result } = await read(LINK, handler);

  expect(note).toContain("Ann's account");
  expect(JSON.stringify(result)).not.toContain("Ann's account");
});

test.each([
  ["paging", { next: '""', param: "after", items: `${ISSUES}.nodes` }, undefined],
  ["select", undefined, `${ISSUES}.nodes`],
])("%s does not hide the errors that GraphQL gives beside its data", async (_key, paging, select) => {
  const handler = () => ({ data: { viewer: {}, issues: null }, errors: [{ type: "FORBIDDEN", path: ["issues"] }] });
  const { note, result } = await read(paging, handler, { action: { select } });

  expect(note).toContain("FORBIDDEN");
  expect(result.gaps).toMatchObject([{ code: "result_lost" }]);
});

test.each([
  ["response.body.member.filter(m, m.id != null)", "response.body.member, which is not there"],
  ["response.body.members.filter(m, args.id == null || m.id == args.id).map(m, m.name)", "No such key: name"],
])("a failure of %s never passes for an empty list", async (select, cause) => {
  const outcome = await read(SLACK, slack, { action: { select } });
  expect(outcome).toMatchObject({ isOk: false, text: expect.stringContaining(cause) });
});

test("a list is cut at 16 MiB", async () => {
  const handler = (request) => [param(request, "page"), "x".repeat(6 * 2 ** 20)];
  const { result, sent } = await read({ by: "page" }, handler, { action: PAGE_ONE });

  expect(result.gaps).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining("larger than 16 MiB") }),
  );
  expect(sent).toHaveLength(3);
});

test("a next page on another origin is never fetched", async () => {
  const other = await listen((_request, response) => sendJson(response, []));
  const handler = (_request, response) => sendJson(response, [1], 200, { link: `<${other.url}/t>; rel=next` });
  const project = ({ host }) => ({ network: { allow_private: [host, other.host] } });
  const { note, result } = await read(LINK, handler, { project });

  expect([note, result.degraded, other.requests]).toEqual([expect.stringContaining("another origin"), true, []]);
});

test("a passing fault costs only its own page", async () => {
  let hasFailed = false;
  const handler = (request, response) => {
    if (hasFailed || param(request, "page") !== 2) return github(request, response);
    hasFailed = true;
    sendJson(response, {}, 503);
  };
  const { text, sent } = await read(LINK, handler);

  expect(JSON.parse(text)).toEqual(ALL);
  expect(sent.map((request) => param(request, "page"))).toEqual([0, 2, 2, 3]);
});

test.each([
  ["is left out", { resultSizeEstimate: 0 }],
  ["is null", { messages: null }],
  ["is left out, and has no name,", { resultSizeEstimate: 0 }, { items: undefined }],
])("a list that %s is empty", async (_case, body, more) => {
  const paging = { next: "response.body.nextPageToken", param: "pageToken", items: "response.body.messages", ...more };
  expect(await read(paging, () => body)).toMatchObject({ text: "[]", isOk: true, result: { degraded: false } });
});

test.each([
  ["a misspelt name", { ...SLACK, items: "response.body.member" }, slack, "response.body.member, which is not there"],
  ["an error with no list", { ...SLACK, items: "response.body.members" }, () => ({ error: "Quota" }), "is not there"],
  ["a 202 with no list yet", LINK, (_request, response) => sendJson(response, {}, 202), "HTTP 202"],
  ["two lists", LINK, () => ({ users: [1], bots: [2] }), "paging needs `items`"],
])("%s fails the call, and never passes for an empty list", async (_case, paging, handler, cause) => {
  expect(await read(paging, handler)).toMatchObject({ isOk: false, text: expect.stringContaining(cause) });
});

test("in dept test, a stub's responses are paged and selected like a service's", async () => {
  const select = "response.body.map(p, p.id)";
  const rig = await oneTool({ action: { method: "GET", paging: LINK, select } });
  const pages = [{ headers: { Link: "</t?page=2>; rel=next" }, body: from(0) }, { body: from(3) }];
  const play = (response, expected) =>
    failuresOf(rig, { replies: { a: [calls(["t", {}]), "Done"] }, tools: { t: { response } }, expect: expected }, "a");

  expect(await play(pages, { degraded: false })).toEqual([]);
  expect(await play(pages[0], { degraded: true })).toEqual([]);
  expect(await play([pages[0], { body: [{ ib: 1 }] }], { degraded: true })).toEqual([]);
  expect(rig.sent).toEqual([]);
});
