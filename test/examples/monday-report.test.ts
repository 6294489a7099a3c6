import { expect, test } from "vitest";
import { startExample } from "./launcher-rig.ts";

test("the report reads pages until it reaches last week, and is posted once", async () => {
  const { slack, stop } = await startExample("monday-report");
  const { messages } = await slack.read();
  expect(messages).toMatchObject([{ channel: "C0ENGINEERING" }]);
  expect(messages[0].blocks[1].elements[0].elements[0].text.split("\n")).toEqual([
    "#349: Customers can have an order gift-wrapped for $3.",
    "#300: Totals are no longer a cent off.",
    "#230: The catalogue opens in a third of a second.",
  ]);
  const output = await stop();
  expect(output.match(/asked for page \d+/g)).toEqual(["asked for page 1", "asked for page 2"]);
  expect(output).not.toContain("Mail to");
});

test("when Slack refuses the report, one mail says why and links to the run", async () => {
  const { read, slack, stop } = await startExample("monday-report", "--fail");
  const mail = await read(/(Mail to ops@example\.com: .*a run failed(?:\n {2}\|.*)+)/);
  expect(mail).toContain("not_in_channel");
  expect(mail).toContain(`${await read(/(http:\S+)\/\?token=/)}/runs/run_`);
  expect((await slack.read()).messages).toEqual([]);
  expect((await stop()).match(/Mail to/g)).toHaveLength(1);
});
