import { join } from "node:path";
import { expect, test } from "vitest";
import { refundTeam } from "../../cli/teams.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

test("a waiting run that a move gave up is marked in the list, and its page says where it can go on and offers no action", async () => {
  const rig = await refundTeam();
  const { run } = await rig.run();
  expect((await rig.cli("export", join(rig.dir, "move.jsonl"), "--move")).code).toBe(0);

  const page = await openPage(await startServer(rig), "/runs");
  await page.getByRole("row").getByText("Moved", { exact: true }).waitFor();
  await page.getByRole("link", { name: run.id }).click();
  await page.getByText("This run has moved to another store").waitFor();
  expect(await page.getByRole("button", { name: /Approve|Deny|Cancel|Send a note|Run again/ }).count()).toBe(0);
  await expectSound(page, "run-moved");
});
