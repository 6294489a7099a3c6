import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { delegate } from "../rig/model-server.ts";
import { hub, makeFolder, setUp } from "../rig/project.ts";

test("a reader that keeps up sees each event only once another connection can read it", async () => {
  const rig = await setUp({ team: hub(["boss", "a"]), replies: { boss: [delegate("a"), "Done"], a: ["A"] } });
  const store = join(makeFolder(), "store.db");
  const run = await (await rig.open({ store })).run("team", "Go");
  const other = new DatabaseSync(store, { readOnly: true });
  onTestFinished(() => other.close());
  const lastStored = () => other.prepare("SELECT max(id) AS id FROM events").get().id;
  let seen = 0;
  for await (const { id } of run.events()) {
    if (id === undefined) continue;
    expect(id).toBe(++seen);
    expect(lastStored()).toBeGreaterThanOrEqual(id);
  }
  expect(seen).toBe(lastStored());
  expect(await run.result()).toMatchObject({ status: "completed", output: "Done" });
});
