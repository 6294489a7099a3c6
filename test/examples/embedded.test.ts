import * as sdk from "ai";
import { expect, test } from "vitest";
import { createChat } from "../library/chat-client.ts";
import { startProxy } from "../rig/proxy.ts";
import { clientOf } from "../rig/serve.ts";
import { startEmbedded } from "./embedded-rig.ts";

test("behind a proxy, the customer approves a cancellation, the staff a refund, and the app stops cleanly", async () => {
  const proxy = await startProxy();
  const app = await startEmbedded({ HTTP_PROXY: proxy.url });
  const api = `${app.url}/api/chat`;
  expect(await (await fetch(app.url)).text()).toContain("Example Ceramics");

  const canceling = createChat(sdk, { api, id: "one" });
  await canceling.sendMessage({ text: "Where are my cups? And please cancel the tea tray." });
  expect(canceling.shown()).toContain("tool-track_parcel output-available");
  expect(proxy.asked).toMatchObject([{ url: expect.stringMatching(/^http:.*\/parcels\/PX-77$/) }]);
  await canceling.respond({ approved: true });
  expect(canceling.shown().at(-1)).toContain("The tea tray is canceled");

  const refunding = createChat(sdk, { api, id: "two" });
  await refunding.sendMessage({ text: "I would like a refund." });
  expect(refunding.shown().at(-1)).toContain("waits for a person's approval");
  const staff = clientOf(`${app.url}/dept`, app.adminToken);
  const [{ id }] = (await staff.api("GET", "/pendings")).body.pending;
  expect((await staff.api("POST", `/pendings/${id}/approve`, { token: null })).status).toBe(401);
  await staff.api("POST", `/pendings/${id}/approve`);
  await refunding.resumeStream();
  expect(refunding.shown().at(-1)).toBe("We have refunded $40 for the teapot.");

  expect([(await app.stop())[0], app.output.stderr]).toEqual([0, ""]);
});
