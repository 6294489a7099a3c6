import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { delegate } from "../rig/model-server.ts";
import { hub, setUp } from "../rig/project.ts";

test("a reader that keeps up sees each event only once another connection can read it", async () => {
  const rig = await setUp({ team: hub(["boss", "a"]), replies: { boss: [delegate("a"), "Done"], a: ["A"] } });
  const run = await (await rig.open()).run("team", "Go");
  const other = await openStore(rig.dir, rig.store);
  onTestFinished(() => other.close());
  const lastStored = async () => (await other.read(run.id)).at(-1).id;
  let seen = 0;
  for await (const { id } of run.events()) {
    if (id === undefined) continue;
    expect(id).toBe(++seen);
    expect(await lastStored()).toBeGreaterThanOrEqual(id);
  }
  expect(seen).toBe(await lastStored());
  expect(await run.result()).toMatchObject({ status: "completed", output: "Done" });
});
