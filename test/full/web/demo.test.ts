import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { expect, inject, onTestFinished, test } from "vitest";
import { attach } from "../../cli/terminal.ts";
import { BARE_ENV } from "../../rig/cli.ts";
import { makeFolder } from "../../rig/project.ts";
import { until } from "../../rig/server.ts";
import { decide, openPage } from "./browser.ts";

test("UI13: in `npm start -- --web`, a follow-up is told that the replies are scripted, and asks for no second refund", async () => {
  const cwd = makeFolder();
  const args = [resolve("examples/support/start.mjs"), "--web", "--port", "0", "--model", "scripted/demo"];
  const env = { ...BARE_ENV, DEPT_CLI: inject("cli"), DEPT_EXAMPLE_DIR: cwd };
  const started = attach(spawn(process.execPath, args, { cwd, env }), 30);
  onTestFinished(() => started.child.kill() && started.done);
  const link = new URL((await until(() => /(http\S+token=\S+)\n/.exec(started.seen.stdout)))[1]);
  const page = await openPage({ url: link.origin, adminToken: link.searchParams.get("token") }, "/chat/support");
  const talk = page.getByRole("region", { name: "Conversation", exact: true });
  async function say(words) {
    await page.getByLabel("Message").fill(words);
    await page.keyboard.press("Enter");
  }

  await page.getByLabel("customer_id").fill("c_17");
  await say("The teapot in order 1042 arrived broken.");
  await decide(talk.locator(".pending"), "Approve");
  await talk.getByText("Completed", { exact: true }).waitFor();
  await say("Thanks! When will I have the refund?");
  await talk.getByText(/scripted demo.*real model/).waitFor();
  expect(await talk.getByText(/We have refunded \$40/).count()).toBe(1);
  expect(await talk.getByRole("button", { name: "Approve" }).count()).toBe(0);
});
