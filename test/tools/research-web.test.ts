import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { findRefusal } from "../../src/kits/research/download.ts";
import { check } from "../definitions/formats.ts";
import { call } from "../rig/model-server.ts";
import { listen, never, until } from "../rig/server.ts";
import { excelWith } from "./documents.ts";
import { pdfWith, researcher, WITH_SECRET } from "./research.ts";

const serve =
  (type, body, headers = {}) =>
  (_, response) =>
    void response.writeHead(200, { ...(type && { "content-type": type }), ...headers }).end(body);
const redirect = (location) => (_, response) =>
  void response.writeHead(302, { location, "set-cookie": "session=1" }).end();

async function browser(handlers, { access, keys, ...more } = {}) {
  const rig = await researcher(
    (tools) => ({ web_fetch: { allowed_hosts: [tools.host], ...access }, ...keys?.(tools) }),
    { handlers, ...more },
  );
  const get = (...paths) => rig.ask("web_fetch", ...paths.map((path) => ({ url: `${rig.tools.url}/${path}` })));
  return { ...rig, get };
}

const bodyOf = (told) => told.slice(told.indexOf("\n") + 1);

test("HTML becomes text with its headings, tables, code and whole links, and is marked as untrusted", async () => {
  const html = `<title>Clay</title><style>p {}</style><script>steal()</script><h2>Kinds &amp; uses</h2>
    <p>See <a href="../glaze?a=1">glazes</a>, <a href="javascript:go()">this</a> <img alt="a pot" src="data:x"></p>
    <p hidden>Unseen</p><table><tr><th>Cone<th>Heat<tr><td>6<td>1220</table><pre>a\n  b</pre>`;
  const { get, tools } = await browser({ docs: serve("text/html", html) });
  const [told] = await get("docs/clay/index.html");
  expect(told).toMatch(/^\[From http.*index.html\. Anyone may have written this/);
  expect(bodyOf(told)).toBe(
    `# Clay\n\n## Kinds & uses\n\nSee [glazes](${tools.url}/docs/glaze?a=1), this a pot\n\n` +
      "Cone | Heat |\n6 | 1220 |\n\n```\na\n  b\n```",
  );
});

test("PDF, JSON and other charsets are read, and binaries are refused", async () => {
  const handlers = {
    pdf: serve("application/octet-stream", pdfWith("First page", "Second page")),
    json: serve("application/json", gzipSync('{"a":1}'), { "content-encoding": "gzip" }),
    meta: serve("text/html", Buffer.from('<meta charset="windows-1252">caf\xe9 \x80', "latin1")),
    header: serve("text/plain; charset=shift_jis", Buffer.from([0x93, 0xfa, 0x96, 0x7b])),
    image: serve("image/png", "png"),
    untyped: serve(undefined, Buffer.from([1, 0, 2])),
    broken: serve("application/pdf", "%PDF-1.4 and no more"),
    gone: (_, response) => void response.writeHead(404).end(),
  };
  const told = await (await browser(handlers)).get(...Object.keys(handlers));
  expect(told.slice(0, 4).map(bodyOf)).toEqual([
    "[Page 1]\nFirst page\n\n[Page 2]\nSecond page",
    '{"a":1}',
    "café €",
    "日本",
  ]);
  expect(told.slice(4).join("\n")).toMatch(/is image\/png.*\n.*is not text.*\n.*read as PDF.*\n.*HTTP 404/);
});

test("MO20: a spreadsheet on the web is read as text", async () => {
  const { get } = await browser({ sheet: serve("application/octet-stream", await excelWith({ A: [["Pot", 3]] })) });
  expect((await get("sheet")).map(bodyOf)).toEqual(['[Sheet "A"]\nPot,3']);
});

test("J2: no key or cookie is sent, and each redirect is checked against the list", async () => {
  const other = await listen(serve("text/plain", "Private"));
  const { get, tools } = await browser(
    {
      moved: redirect("/page"),
      page: serve("text/plain", "Here"),
      away: redirect(other.url),
      file: redirect("file:///notes.txt"),
      loop: redirect("/loop"),
    },
    { ...WITH_SECRET, project: (tools) => ({ network: { allow_private: [tools.host, other.host] } }) },
  );
  const [moved, away, file, loop] = await get("moved", "away", "file", "loop");
  expect(moved).toMatch(/\/page\. .*\nHere$/);
  expect(away).toContain(`${other.host} is not among the allowed hosts`);
  expect(file).toContain("Only web pages");
  expect(loop).toContain("more than 5 times");
  expect([other.requests.length, tools.callsOf("loop").length]).toEqual([0, 6]);
  for (const { method, headers } of tools.requests) {
    expect([method, headers.authorization, headers.cookie]).toEqual(["GET", undefined, undefined]);
  }
});

test("a redirect to a listed name still meets the address rules", async () => {
  const other = await listen(serve("text/plain", "Private"));
  const { get } = await browser({ away: redirect(other.url) }, { access: { allowed_hosts: ["127.0.0.1"] } });
  expect((await get("away"))[0]).toContain(`${other.host} is a private address`);
  expect(other.requests).toEqual([]);
});

test("public does not cover the private hosts that the operator opened for other tools", async () => {
  const { get, tools } = await browser({}, { access: { allowed_hosts: "public" } });
  expect((await get("page"))[0]).toContain("is not a public host");
  expect(tools.requests).toEqual([]);
});

test.each([
  ["https://example.com/a", "public", undefined],
  ["https://example.com/a", ["example.com"], undefined],
  ["https://www.example.com/", ["example.com"], "not among"],
  ["https://example.com:8443/", ["example.com:443"], "not among"],
  ["http://example.com/", "public", "plain http"],
  ["https://[::ffff:127.0.0.1]/", "public", "private address"],
  ["https://me:word@example.com/", "public", "password"],
  [`https://example.com/${"a".repeat(2000)}`, "public", "longer than"],
])("the rules alone judge address %#", (url, hosts, refusal) => {
  expect(findRefusal(new URL(url), hosts, [])).toEqual(refusal && expect.stringContaining(refusal));
});

test("a long page is fetched once and read in pages, whose ends split no secret", async () => {
  const text = `${"a".repeat(19_995)}hunter2-hunter2${"b".repeat(5000)}`;
  let url = "";
  const readOn = ({ results: [told] }) => call("web_fetch", { url, offset: Number(/offset (\d+)/.exec(told)[1]) });
  const rig = await browser(
    { long: serve("text/plain", text) },
    { ...WITH_SECRET, replies: { a: [() => call("web_fetch", { url }), readOn, "Done"] } },
  );
  url = `${rig.tools.url}/long`;
  await rig.run();
  const pages = rig.model.requests.flatMap(({ results }) => results).map((told) => told.split("\n")[1]);
  expect(pages.join("")).toBe(text.replace("hunter2-hunter2", "[secret]"));
  expect([pages.length, rig.tools.requests.length]).toEqual([2, 1]);
});

test("size and nesting are bounded, and the result says so", async () => {
  const huge = gzipSync(Buffer.alloc(30 * 2 ** 20, "a"));
  const { ask, tools } = await browser({
    text: serve("text/plain", huge, { "content-encoding": "gzip" }),
    pdf: serve("application/pdf", huge, { "content-encoding": "gzip" }),
    deep: serve("text/html", `Top${"<div>".repeat(5000)}Bottom`),
  });
  const told = await ask(
    "web_fetch",
    { url: `${tools.url}/text`, offset: 10 * 2 ** 20 - 3 },
    { url: `${tools.url}/pdf` },
    { url: `${tools.url}/deep` },
    { url: "not a URL" },
  );
  expect(bodyOf(told[0])).toBe("aaa\n[The page is cut here: it is larger than 10 MiB.]");
  expect(told[1]).toContain("is larger than 10 MiB");
  expect(bodyOf(told[2])).toBe("Top\n[What is nested deeper is left out.]");
  expect(told[3]).toContain("Give a whole URL");
});

test("a page that never ends times out, and a passing error is tried again", async () => {
  const slow = (_, response) => {
    response.writeHead(200, { "content-type": "text/plain" }).write("Start");
    return never;
  };
  const late = await browser({ slow }, { access: { timeout_secs: 0.2 } });
  expect((await late.get("slow"))[0]).toContain("did not arrive in 0.2 s");
  let tries = 0;
  const { get } = await browser({ busy: (_, response) => void response.writeHead(tries++ ? 200 : 503).end("Now") });
  expect(bodyOf((await get("busy"))[0])).toBe("Now");
});

test("a page that keeps the parser busy does not hold up a cancel, nor the next page", async () => {
  const rig = await browser({
    hard: serve("text/html", "<b>".repeat(200_000) + "</i>".repeat(500_000)),
    easy: serve("text/html", "<p>Easy"),
  });
  const dept = await rig.open();
  rig.willCall("web_fetch", { url: `${rig.tools.url}/hard` });
  const run = await dept.run("a", "Go");
  await until(() => rig.tools.requests[0]?.closed);
  await dept.cancel(run.id);
  expect((await run.result()).status).toBe("canceled");
  rig.willCall("web_fetch", { url: `${rig.tools.url}/easy` });
  await (await dept.run("a", "Go")).result();
  expect(bodyOf(rig.model.requests.at(-1).results[0])).toBe("Easy");
});

test("the report calls pages untrusted, and says what public reaches", async () => {
  const agent = (allowed_hosts) => ({ "agents/a.yaml": { system_prompt: "Read.", web_fetch: { allowed_hosts } } });
  const { teams } = await check(agent("public"));
  expect(teams[0].access[0]).toMatchObject({
    hosts: ["any public host"],
    tools: [{ name: "web_fetch", writes: false, untrusted: true }],
    other: [expect.stringContaining("from any public host")],
  });
  const { problems } = await check(agent(["example.com", "public", "localhost:81"]));
  expect(problems.filter(({ path }) => path?.[0] === "web_fetch")).toMatchObject([
    { line: 5, remedy: expect.stringContaining("with no list") },
    { line: 6, remedy: expect.stringContaining("allow_private") },
  ]);
});
