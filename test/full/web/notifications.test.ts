import { expect, test } from "vitest";
import { refundTeam } from "../../cli/teams.ts";
import { MAIL, refusal, startMailServer } from "../../notify/rig.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

test("a notification that was not delivered is shown with its reason, and goes out on Retry once that is mended", async () => {
  let isKnown = false;
  const mail = await startMailServer({
    onRcptTo: ({ address }, _session, done) =>
      done(isKnown || address === "ops@example.com" ? null : refusal(550, "No such user")),
  });
  const env = { SMTP_URL: mail.url };
  const notify = [{ on: ["pending"], channel: "mail", to: ["ops@example.com", "gone@example.com"] }];
  const rig = await refundTeam({ env, project: { channels: { mail: MAIL }, notify } });
  await rig.run();
  const page = await openPage(await startServer(rig, { env }), "/notifications");
  const item = page.getByRole("main").getByRole("listitem");

  await page.getByRole("button", { name: "Send a test" }).click();
  await page.getByText("The test was sent to ops@example.com through mail.").waitFor();
  await page.getByText(/could not be sent to gone@example.com through mail.*No such user/).waitFor();
  expect(await item.innerText()).toMatch(/A run waits for a person\s+Given up.*550 No such user.*To gone@/s);
  await expectSound(page, "notifications");

  isKnown = true;
  await item.getByRole("button", { name: "Retry" }).press("Enter");
  await page.getByText("Queued 1 notification again.").waitFor();
  const isRetried = ({ to, subject }) => to[0] === "gone@example.com" && subject.includes("needs approval");
  await expect.poll(() => mail.messages.filter(isRetried).length, { timeout: 10_000 }).toBe(1);
});
