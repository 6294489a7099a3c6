import { expect, test } from "vitest";
import { until } from "../rig/server.ts";
import { deliver, HOOK_SECRET, serveHooks } from "../rig/webhooks.ts";

test("a trigger says what keeps it from starting a run, its worst cost a day, and how its runs ended", async () => {
  const { server } = await serveHooks(
    {
      ticket: { when: "has(body.issue)", max_daily_usd: 3 },
      unsigned: { webhook: { verify: "standard", secret_env: ["NEW_SECRET", "HOOK_SECRET"] } },
      needy: { run: "keeper" },
      broken: { run: "nobody" },
    },
    {
      replies: { desk: "Noted.", keeper: "Kept." },
      agents: ({ tool, host }) => ({
        keeper: {
          memory: { per: ["customer_id"] },
          credential_slots: [{ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: [host] }],
          tools: [tool("refund", { action: { auth_ref: "shop" } })],
        },
      }),
    },
  );
  const read = async (route) => (await server.api("GET", `/triggers/${route}`)).body;
  await deliver(server, "ticket", { other: 1 });
  await deliver(server, "ticket", { issue: 1 });
  await until(async () => (await read("ticket")).last.run?.status === "completed");

  expect(await read("ticket?outcome=ignored")).toMatchObject({
    webhook: { verify: "github", ready: true },
    most_cost_per_day: { usd: 3, because: "its quota" },
    history: [{ outcome: "ignored", run: null }],
    obstacles: [],
    base_url: server.url,
  });
  const unsigned = await read("unsigned");
  expect(unsigned.webhook).toMatchObject({ ready: false, secrets: [{ set: false }, { set: true }] });
  expect(JSON.stringify(unsigned)).not.toContain(HOOK_SECRET);
  expect(await read("needy")).toMatchObject({
    missing_keys: ["SHOP_TOKEN"],
    obstacles: [expect.stringContaining("keeper needs a value for customer_id")],
  });
  expect((await server.api("GET", "/triggers")).body.blocked).toEqual(["needy"]);
  expect(await read("broken")).toMatchObject({
    state: "broken",
    problems: [{ path: ["run"] }],
    most_cost_per_day: null,
  });
});
