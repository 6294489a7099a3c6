import { expect, test } from "vitest";
import { configureRoute } from "../../src/policy/git/address.ts";

// The resolver is a stand-in, and nothing is dialled.
const SHOP = new URL("https://git.example.com/shop.git");
const answering =
  (...addresses) =>
  (_name, _options, done) =>
    done(
      null,
      addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 })),
    );

test("git is held to the public addresses that were checked", async () => {
  expect(await configureRoute(SHOP, [], {}, answering("93.184.215.14", "2606:2800:21f::1"))).toEqual({
    "http.curloptResolve": "git.example.com:443:93.184.215.14,[2606:2800:21f::1]",
  });
});

test("a repository whose name leads to a private address needs allow_private", async () => {
  const resolve = answering("93.184.215.14", "127.0.0.1");
  await expect(configureRoute(SHOP, [], {}, resolve)).rejects.toThrow(/private address.*allow_private/);
  expect(await configureRoute(SHOP, ["git.example.com"], {}, resolve)).toEqual({});
});

const missing = (_name, _options, done) => done(Object.assign(new Error("none"), { code: "ENOTFOUND" }));
const PROXIED = { HTTPS_PROXY: "127.0.0.1:1" };

test("a name that is not found is refused, unless a proxy will look it up", async () => {
  await expect(configureRoute(SHOP, [], {}, missing)).rejects.toThrow("git.example.com was not found");
  expect(await configureRoute(SHOP, [], PROXIED, missing)).toEqual({ "http.proxy": "http://127.0.0.1:1" });
  const exempt = { ...PROXIED, NO_PROXY: "example.com" };
  await expect(configureRoute(SHOP, [], exempt, missing)).rejects.toThrow("was not found");
});

test("SV7: a proxy does not open the way to a private address or name", async () => {
  await expect(configureRoute(SHOP, [], PROXIED, answering("10.0.0.5"))).rejects.toThrow(
    /private address.*allow_private/,
  );
  for (const host of ["wiki", "wiki.corp", "db.shop.internal."]) {
    const url = new URL(`https://${host}/shop.git`);
    await expect(configureRoute(url, [], PROXIED, missing)).rejects.toThrow(/private name.*allow_private/);
    expect(await configureRoute(url, [host], PROXIED, missing)).toHaveProperty(["http.proxy"]);
  }
});
