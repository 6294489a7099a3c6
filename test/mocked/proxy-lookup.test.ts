import { expect, test, vi } from "vitest";
import { startRefusingProxy } from "../rig/proxy.ts";
import { send } from "../tools/egress.ts";

const KNOWN = { "wiki.example.com": "10.0.0.5", "shop.example.com": "93.184.215.14" };

// No name is really looked up, and the proxy dials nothing.
vi.mock("node:dns", () => ({
  lookup: (name, _options, done) =>
    KNOWN[name] ? done(null, [{ address: KNOWN[name], family: 4 }]) : done({ code: "ENOTFOUND" }),
}));

test("SV7: a proxy on a private address is asked for public and unknown names, and never for private ones", async () => {
  const proxy = await startRefusingProxy(403);
  const sendTo = (host, allowed = []) => send(`https://${host}/`, allowed, {}, { HTTPS_PROXY: proxy.url });
  for (const host of ["wiki.example.com", "wiki", "db.internal", proxy.host]) {
    expect(await sendTo(host)).toMatchObject({
      sent: false,
      refused: true,
      error: expect.stringContaining("allow_private"),
    });
  }
  expect(proxy.asked).toEqual([]);

  await sendTo("shop.example.com");
  await sendTo("unknown.example.com:8443");
  await sendTo("wiki.example.com", ["wiki.example.com"]);
  const hosts = ["shop.example.com:443", "unknown.example.com:8443", "wiki.example.com:443"];
  expect(proxy.asked.map(({ url }) => url)).toEqual(hosts);
});
