import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { coversHost, findAddressRefusal, isPrivateAddress } from "../../src/base/hosts.ts";
import { createGuardedLookup } from "../../src/net/guarded-lookup.ts";
import { listen, sendJson } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";
import { send } from "./egress.ts";
import { oneTool } from "./one-tool.ts";

// Addresses other than the test's own servers are only ever classified, never dialled.

test.each(
  `127.0.0.1 127.8.9.1 0.0.0.0 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1
   224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::a00:1
   64:ff9b::a00:1 2002:a00:1::`.split(/\s+/),
)("%s is private", (address) => {
  expect(isPrivateAddress(address)).toBe(true);
});

test.each(["93.184.215.14", "172.32.0.1", "::ffff:93.184.215.14", "2606:2800::1"])("%s is public", (address) => {
  expect(isPrivateAddress(address)).toBe(false);
});

test.each([
  "2130706433",
  "0x7f.1",
  "0177.0.0.1",
  "127.1",
  "[::ffff:7f00:1]",
  "LOCALHOST.",
  "a.localhost",
  "１０.0.0.1",
])("the host %s is known to be private before DNS", (host) => {
  expect(findAddressRefusal(new URL(`https://${host}/`), [])).toContain("private address");
});

test.each([
  ["shop.example.com", "https://SHOP.example.com:8443/", true],
  ["shop.example.com:443", "https://shop.example.com/", true],
  ["bücher.example", "https://xn--bcher-kva.example/", true],
  ["[::1]:80", "http://[0:0::1]/", true],
  ["shop.example.com:443", "http://shop.example.com/", false],
  ["example.com", "https://shop.example.com/", false],
  ["shop.example.com", "https://shop.example.com.other.example/", false],
  ["127.0.0.1:9000", "http://127.0.0.1:9001/", false],
  ["127.0.0.1", "http://localhost/", false],
])("the entry %s and the URL %s: covered is %s", (entry, url, covered) => {
  expect(coversHost([entry], new URL(url))).toBe(covered);
});

test("a name passes only when every one of its addresses is public", () => {
  const lookUp = (addresses, options) => {
    const answer = vi.fn();
    const resolve = (_name, _options, done) =>
      done(
        null,
        addresses.map((address) => ({ address, family: 4 })),
      );
    createGuardedLookup(resolve)("shop.example.com", options, answer);
    return answer.mock.calls[0];
  };
  expect(lookUp(["93.184.215.14"], {})).toEqual([null, "93.184.215.14", 4]);
  expect(lookUp(["93.184.215.14"], { all: true })).toEqual([null, [{ address: "93.184.215.14", family: 4 }]]);
  expect(lookUp(["93.184.215.14", "10.0.0.1"], { all: true })[0].message).toContain("resolves to a private address");
});

test("a slot's hosts are checked again on every request", async () => {
  const server = await listen((_request, response) => sendJson(response, {}));
  const slot = { ref: "shop", env: "KEY", allowed_hosts: ["shop.example.com"] };

  expect(await send(server.url, [server.host], { slots: [slot] })).toMatchObject({ sent: false, refused: true });
  expect(server.requests).toEqual([]);
});

test("a timeout also ends a connection that is never made, and the write is known not to have been sent", async () => {
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket.on("error", () => {})));
  await once(silent.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    silent.close();
    for (const socket of sockets) socket.destroy();
  });
  const host = `127.0.0.1:${silent.address().port}`;

  expect(await send(`https://${host}/`, [host], { timeoutMs: 100 })).toMatchObject({
    sent: false,
    error: "no answer came in 0.1 s",
  });
});

test("a write whose connection drops after it left is known to have been sent", async () => {
  const server = await listen((_request, response) => response.destroy());
  expect(await send(server.url, [server.host])).toMatchObject({ answered: false, sent: true });
});

test("a private host that is not allowed refuses the run, with the setting to add", async () => {
  const rig = await oneTool({}, { project: { network: {} } });
  await expect(rig.make({})).rejects.toThrow(`add "${rig.tools.host}" to network.allow_private`);
});

test("a host taken off allow_private is out of reach even for a run that had begun", async () => {
  const rig = await oneTool(GATED);
  const { result } = await rig.make({});
  rig.redefine({ project: { network: {} } });
  await rig.cli("approve", result.pending[0].id);

  expect(rig.model.requests.at(-1).results[0]).toMatch(/was not sent.*private address/);
  expect(rig.sent).toEqual([]);
});

test.each([301, 302, 303, 307, 308])("a %i to another origin is not followed", async (status) => {
  const other = await listen((_request, response) => sendJson(response, {}));
  const handler = (_request, response) => sendJson(response, {}, status, { location: other.url });
  const project = ({ host }) => ({ network: { allow_private: [host, other.host] } });
  const rig = await oneTool({ action: { method: "GET" } }, { handler, project });
  const { told } = await rig.make({});

  expect(told[0]).toMatch(new RegExp(`HTTP ${status}.*on one origin`));
  expect(other.requests).toEqual([]);
});
