import { expect, test } from "vitest";
import { call } from "../../rig/model-server.ts";
import { membersOf, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { gate } from "../../rig/server.ts";
import { GATED } from "../../rig/tool-server.ts";
import { decide, expectSound, openPage } from "./browser.ts";

const TALL = { width: 1360, height: 1300 };

const button = (within, name) => within.getByRole("button", { name, exact: true });
const cardOf = (page, order) => page.locator(".pending").filter({ hasText: order });

async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** The second click comes only when the first has had its effect, as on a fast machine. */
async function doubleClick(page, locator, effect) {
  await locator.click({ trial: true });
  await page.mouse.move(...(await centreOf(locator)));
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    if (clickCount === 1) await effect();
  }
}

/** The paths that the page posts to from now on. */
function recordPosts(page) {
  const posts = [];
  page.on("request", (request) => request.method() === "GET" || posts.push(new URL(request.url()).pathname));
  return posts;
}

/** Two members, side by side, each of which asks to refund an order. The second waits for `secondMay`. */
async function serveRefunds(secondMay = Promise.resolve()) {
  const rig = await setUp({
    replies: {
      first: [call("refund", { order: "order-A" }), "Done."],
      second: [() => secondMay.then(() => call("refund", { order: "order-B" })), "Done too."],
    },
    agents: (tools) => ({
      first: { tools: [tools.tool("refund", GATED)] },
      second: { tools: [tools.tool("refund", GATED)] },
    }),
    team: {
      members: membersOf(["first", "second"]),
      orchestration: { mode: "workflow", steps: ["first", "second"].map((id) => ({ id, member: id })) },
    },
  });
  const server = await startServer(rig);
  const { body: run } = await server.api("POST", "/runs", { body: { name: "team", input: "Go" } });
  const views = { chat: `/chat/team/${run.context_id}`, run: `/runs/${run.run_id}`, inbox: "/pendings" };
  return { rig, server, views };
}

test.each(["chat", "run", "inbox"])(
  "PR24: in the %s, a decided card stays in its place and says who decided, so a second click pays nothing",
  async (view) => {
    const { rig, server, views } = await serveRefunds();
    const page = await openPage(server, views[view], { viewport: TALL });
    const cards = page.locator(".pending");
    await button(cards.nth(1), "Approve").click({ trial: true });
    const places = () => Promise.all([0, 1].map((at) => cards.nth(at).boundingBox()));
    const before = await places();
    const posts = recordPosts(page);
    const spot = await centreOf(button(cards.first(), "Approve"));
    await decide(cards.first(), "Approve");
    await cards.first().getByText("Approved by you.").waitFor();
    await expect.poll(() => rig.tools.callsOf("refund").length, { timeout: 20_000 }).toBe(1);
    await button(cards.nth(1), "Approve").click({ trial: true });
    await page.mouse.click(...spot);
    expect(await places()).toEqual(before);

    const [{ id }] = (await server.api("GET", "/pendings")).body.pending;
    const token = await server.tokenFor("approver");
    await server.api("POST", `/pendings/${id}/deny`, { token, body: { reason: "<b>Too late</b>" } });
    await cards.nth(1).getByText("Denied by approver: <b>Too late</b>").waitFor();
    if (view !== "inbox") await page.getByText("Done too.").first().waitFor();
    expect(await places()).toEqual(before);
    expect(posts).toHaveLength(1);
    expect(rig.tools.callsOf("refund")).toHaveLength(1);
    await expectSound(page, `decided-${view}`);

    if (view === "inbox") return;
    await page.reload();
    await page.getByRole("list", { name: "Earlier decisions" }).getByText("Approved by you.").waitFor();
  },
);

test("PR24: a card that is new, or has just moved, ignores a click and a key until it has stood still", async () => {
  const secondMay = gate();
  const { rig, server } = await serveRefunds(secondMay);
  const page = await openPage(server, "/pendings", { viewport: TALL });
  await decide(cardOf(page, "order-A"), "Deny");
  const posts = recordPosts(page);
  const ignored = page.getByText("Nothing was decided");

  // The page's clock stands still, so the test does not depend on how soon a press comes.
  const setClock = (ms) => page.evaluate((now) => Object.assign(performance, { now: () => now }) && null, ms);
  await setClock(1e6);
  secondMay.open();
  const approve = button(cardOf(page, "order-B"), "Approve");
  await approve.click({ force: true });
  await ignored.waitFor();
  await approve.press("Enter");
  await setClock(2e6);
  await approve.click({ trial: true });

  await button(page, "Clear the settled").click();
  await cardOf(page, "order-A").waitFor({ state: "detached" });
  await approve.click({ force: true });
  await approve.press("Space");
  await setClock(3e6);
  await approve.click({ trial: true });
  expect(posts).toEqual([]);

  // The reader's own scrolling is no move.
  await page.setViewportSize({ width: 1360, height: 300 });
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 300)));
  expect((await approve.boundingBox()).y).toBeGreaterThan(300);
  await setClock(4e6);
  await page.locator("[aria-disabled=false]").first().waitFor();
  await approve.scrollIntoViewIfNeeded();
  await approve.click({ force: true });
  await expect
    .poll(() => rig.tools.callsOf("refund").map(({ body }) => body), { timeout: 20_000 })
    .toEqual([{ order: "order-B" }]);
});

test("PR24: a double click or a held Enter sends, exposes, adds and removes once, and Undo still repeats", async () => {
  const orchestration = {
    mode: "workflow",
    input_schema: { type: "object", properties: { note: { type: "string" } } },
    steps: [
      { id: "look", member: "clerk" },
      { id: "check", member: "checker" },
    ],
  };
  const rig = await setUp({
    replies: { clerk: "Found.", checker: "Fine." },
    team: { members: membersOf(["clerk", "checker"]), orchestration },
  });
  const server = await startServer(rig);
  const page = await openPage(server, "/chat/team/ctx_1");
  const posts = recordPosts(page);
  const turns = page.getByRole("link", { name: "See the run" });
  await doubleClick(page, button(page, "Send"), () => turns.waitFor());
  await page.getByLabel("note").fill("Again");
  await page.keyboard.down("Enter");
  await turns.nth(1).waitFor();
  await page.getByText("Completed", { exact: true }).nth(1).waitFor();
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");

  await page.getByRole("link", { name: "Edit", exact: true }).click();
  const boxes = page.locator(".box");
  await doubleClick(page, page.getByRole("button", { name: /^clerk|Add clerk/ }).last(), () => boxes.nth(2).waitFor());
  await button(page, "Approval").click();
  await expect.poll(() => boxes.count()).toBe(4);
  await button(page, "Undo").dblclick();
  await expect.poll(() => boxes.count()).toBe(2);

  await page.getByRole("link", { name: "A2A" }).click();
  await doubleClick(page, button(page, "Expose"), () => button(page, "Stop exposing").waitFor());
  await button(page, "Add a caller").click();
  expect(posts.filter((path) => !path.endsWith("/check"))).toEqual([
    "/api/v1/runs",
    "/api/v1/runs",
    "/api/v1/exposure/team",
  ]);
});

test("UI5: an action whose answer is lost is done once, is called one's own, and is never called done before that is known", async () => {
  const { rig, server, views } = await serveRefunds(gate());
  const page = await openPage(server, views.run);
  let toLose = 1;
  await page.route(/\/(approve|note)$/, async (route) => {
    const response = await route.fetch();
    await (toLose-- > 0 ? route.abort() : route.fulfill({ response }));
  });
  await decide(cardOf(page, "order-A"), "Approve");
  await page.getByText("Approved by you.").waitFor();
  await expect.poll(() => rig.tools.callsOf("refund").length, { timeout: 20_000 }).toBe(1);

  await page.goto(`${server.url}${views.run}?task=second`);
  toLose = 3;
  await button(page, "Send a note").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("textbox").fill("Be brief.");
  await dialog.locator("[type=submit]").click();
  await dialog.getByText("it is not known whether this was done").waitFor();
  await dialog.locator("[type=submit]").click();
  await dialog.waitFor({ state: "detached" });
  const id = views.run.split("/").at(-1);
  await server.api("POST", `/runs/${id}/cancel`);
  const events = await (await server.send("GET", `/api/v1/runs/${id}/events`)).text();
  expect(events.match(/Be brief\./g)).toHaveLength(1);
});
