import { expect, onTestFinished, test } from "vitest";
import { open } from "../../src/library/dept.ts";
import { createOperator } from "../../src/service/principal.ts";
import { openService } from "../../src/service/service.ts";
import { echoAgent } from "../cli/teams.ts";

const holder = (name, role) => ({ name, role, vars: {}, target: null, requests_per_minute: null, max_daily_usd: null });

/** Alice and Bob each have a grant for solo. */
async function serving() {
  const service = await openService({ dir: (await echoAgent()).dir, env: {} }, () => {});
  onTestFinished(() => service.close());
  const operator = service.as(createOperator("cli"));
  await operator.access.expose({ name: "solo", direct_replies: false });
  const admit = async (external) => {
    await operator.access.addGrant("solo", { external });
    return service.as({ ...holder(external, "caller"), kind: "caller" });
  };
  const local = (vars) => service.as({ kind: "local", team: "solo", vars, warn() {} });
  return { service, operator, alice: await admit("alice"), bob: await admit("bob"), local };
}

const listOperations = (client) =>
  Object.entries(client).flatMap(([group, operations]) =>
    Object.entries(operations).map(([name, operation]) => [`${group}.${name}`, operation]),
  );

test("the service itself refuses an operation to every role that it does not name", async () => {
  const { service, alice } = await serving();
  const people = ["admin", "approver", "viewer"].map((role) => [
    role,
    service.as({ ...holder(role, role), kind: "person" }),
  ]);
  // A token of any role is only a caller when it comes in on a grant.
  const adminOnGrant = service.as({ ...holder("root", "admin"), kind: "caller" });
  for (const [role, client] of [...people, ["caller", alice], ["caller", adminOnGrant]]) {
    const closed = listOperations(client).filter(([, operation]) => !operation.roles.includes(role));
    expect(closed.length).toBeGreaterThan(0);
    for (const [name, operation] of closed) {
      await expect(operation(), `${role}: ${name}`).rejects.toMatchObject({ code: "forbidden" });
    }
  }
});

test("every operation that takes a run treats another caller's as none", async () => {
  const { alice, bob, local } = await serving();
  const { run_id } = await (await alice.runs.start("solo", "Go", {})).result();
  const takesRun = ([name, { roles }]) =>
    /^(runs\.(?!start|list)|subscriptions\.)/.test(name) && roles.includes("caller");
  for (const client of [bob, local({})]) {
    const taking = listOperations(client).filter(takesRun);
    expect(taking.length).toBeGreaterThan(5);
    for (const [name, operation] of taking) {
      await expect(operation(run_id), name).rejects.toMatchObject({ code: "not_found" });
    }
  }
  expect((await bob.runs.list({ limit: 10 })).runs).toEqual([]);
  expect((await bob.usage.sum(["day"])).usage).toEqual([]);
  expect((await alice.runs.list({ limit: 10 })).runs).toMatchObject([{ run_id }]);
});

test("a caller's handle is redacted whichever way it is read, and the operator's is not", async () => {
  const { operator, alice } = await serving();
  const run = await alice.runs.start("solo", "Go", { context: "mine" });
  const results = [await run.result(), await run.snapshot({ full: true }), await run.cancel()];
  for (const result of [...results, (await alice.runs.transcript(run.id)).result]) {
    expect(result).toMatchObject({ status: "completed", context_id: "mine" });
    expect(result).not.toHaveProperty("tasks");
  }
  expect(run.contextId).toBe("mine");
  const whole = await (await operator.runs.get(run.id)).snapshot();
  expect(whole).toMatchObject({ context_id: "alice/solo/mine", tasks: [{ member: "solo" }] });
});

test("a local client reaches its own runs of its one team, and can list or read nothing else", async () => {
  const { operator, local } = await serving();
  const client = local({ customer: "1" });
  const { id } = await client.runs.start("solo", "Go", {});
  expect((await (await client.runs.get(id)).result()).status).toBe("completed");
  await expect(local({ customer: "2" }).runs.get(id)).rejects.toMatchObject({ code: "not_found" });

  const file = await operator.files.upload(async () => ({ name: "a.txt", data: Buffer.from("A") }));
  const tries = [
    () => client.runs.start("other", "Go", {}),
    () => client.runs.list({ limit: 10 }),
    () => client.pendings.list(),
    () => client.usage.sum(["day"]),
    () => client.catalog.list(),
    () => client.files.read(file.id),
  ];
  for (const attempt of tries) await expect(attempt()).rejects.toMatchObject({ code: "forbidden" });
});

test("a caller that lists by context must name the team, even when the context is empty", async () => {
  const { alice } = await serving();
  await expect(alice.runs.list({ limit: 10, context: "" })).rejects.toMatchObject({ code: "usage" });
});

test("the library finishes a cancel and a listing that were asked for before it was closed", async () => {
  const { dir } = await echoAgent();
  const dept = await open({ dir, env: {} });
  const { id } = await dept.run("solo", "Go", { async: true });
  const [pending] = await Promise.all([dept.pending(id), dept.cancel(id), dept.close()]);
  expect(pending).toEqual([]);

  const next = await open({ dir, env: {} });
  onTestFinished(() => next.close());
  expect((await (await next.resume(id)).result()).status).toBe("canceled");
});
