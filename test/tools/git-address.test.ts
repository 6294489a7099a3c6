import { expect, onTestFinished, test, vi } from "vitest";
import { pinAddresses } from "../../src/policy/git/address.ts";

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
  expect(await pinAddresses(SHOP, [], answering("93.184.215.14", "2606:2800:21f::1"))).toEqual({
    "http.curloptResolve": "git.example.com:443:93.184.215.14,[2606:2800:21f::1]",
  });
});

test("a repository whose name leads to a private address needs allow_private", async () => {
  const resolve = answering("93.184.215.14", "127.0.0.1");
  await expect(pinAddresses(SHOP, [], resolve)).rejects.toThrow(/private address.*allow_private/);
  expect(await pinAddresses(SHOP, ["git.example.com"], resolve)).toEqual({});
});

test("a name that is not found is refused, unless a proxy will look it up", async () => {
  const missing = (_name, _options, done) => done(Object.assign(new Error("none"), { code: "ENOTFOUND" }));
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ["https_proxy", "HTTPS_PROXY"]) vi.stubEnv(name, "");
  await expect(pinAddresses(SHOP, [], missing)).rejects.toThrow("git.example.com was not found");
  vi.stubEnv("HTTPS_PROXY", "http://127.0.0.1:1");
  expect(await pinAddresses(SHOP, [], missing)).toEqual({});
});
