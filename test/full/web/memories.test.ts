import { expect, test } from "vitest";
import { forCustomer, PER_CUSTOMER, remember, setUpDesk } from "../../memory/rig.ts";
import { call } from "../../rig/model-server.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

const MARKUP = "Signs as <img src=x onerror=alert(1)>";

test("memories are found by agent, customer and word, and an erasure says how many before and after", async () => {
  const rig = await setUpDesk({
    desk: ({ tool }) => ({ tools: [tool("read_mail", { annotations: { readOnlyHint: true, openWorldHint: true } })] }),
    agents: { shipping: PER_CUSTOMER },
    replies: { shipping: [remember("Leave parcels at the back door."), "Done"] },
  });
  await rig.play(forCustomer("7"), remember("Wants invoices by post."), remember("Moved to Zürich in May."));
  await rig.play(forCustomer("7", { name: "shipping" }));
  const mailed = await rig.play(forCustomer("8"), call("read_mail"), remember(MARKUP), remember("Pays by card."));
  const server = await startServer(rig);
  const page = await openPage(server, "/agents/desk");
  const press = (name) => page.getByRole("button", { name, exact: true }).press("Enter");
  const expectShown = (texts) =>
    expect.poll(() => page.locator("li .verbatim").allInnerTexts(), { timeout: 10_000 }).toEqual(texts);

  await page.getByRole("main").getByRole("link", { name: "Memories" }).click();
  await expectShown(["Pays by card.", MARKUP, "Moved to Zürich in May.", "Wants invoices by post."]);
  const marked = page.getByRole("listitem").filter({ hasText: "Written after outside text" });
  expect(await marked.count()).toBe(2);
  expect(await marked.first().getByRole("link").getAttribute("href")).toBe(`/runs/${mailed.run_id}`);
  await expectSound(page, "memories");
  await press("Erase: Pays by card.");
  await press("Erase 1 memory");
  await page.getByText("Erased 1 memory.").waitFor();
  expect(await page.locator(":focus").innerText()).toBe("Memories");

  await page.getByLabel("Search").fill("zurich");
  await expectShown(["Moved to Zürich in May."]);
  await press("Erase all of customer_id 7");
  await page.getByRole("button", { name: "Erase 2 memories" }).waitFor();
  await page.getByLabel("Which").selectOption("everywhere");
  await expectSound(page, "erase-customer");
  await rig.play(forCustomer("7"), remember("Written after they were counted."));
  await press("Erase 3 memories");
  await page.getByText("Erased 4 memories.").waitFor();
  await page.getByRole("heading", { name: "No memory matches" }).waitFor();
  expect(await rig.listTexts()).toEqual([MARKUP]);

  const viewer = await openPage(server, "/memories", { token: await server.tokenFor("viewer") });
  await viewer.getByText(MARKUP).waitFor();
  expect(await viewer.getByRole("main").getByRole("button").count()).toBe(0);
});
