import { expect, test } from "vitest";
import { startServer } from "../rig/serve.ts";
import { openTwo } from "../rig/two-stores.ts";
import { forCustomer, remember, setUpDesk } from "./rig.ts";

test("a search finds the starts of words and a customer's id, but no secret, and a caller counts only its own", async () => {
  const rig = await setUpDesk();
  await rig.play(forCustomer("c_7"), remember("Moved to ZÜRICH. 100% sure."), remember("The code is opensesame42."));
  await rig.play(forCustomer("c_8"), remember("Zurich office, 東京の支店"));
  const env = { HOOK_SECRET: "opensesame42" };
  const { api, admit } = await startServer(rig, { env });
  const find = async (search, token?) => {
    const { body } = await api("GET", `/memories?${new URLSearchParams({ search })}`, { token });
    return body.memories.map(({ text }) => text.slice(0, 6));
  };

  expect(await find("zür")).toEqual(["Zurich", "Moved "]);
  expect(await find("c_7 zurich")).toEqual(["Moved "]);
  expect(await find("東京")).toEqual(["Zurich"]);
  expect(await find("code")).toEqual(["The co"]);
  for (const search of ["rich", "%", "opensesame"]) expect(await find(search), search).toEqual([]);
  expect((await api("GET", `/memories?search=${"a".repeat(201)}`)).status).toBe(400);
  expect((await api("POST", "/memories/forget", { body: { search: "zurich" } })).status).toBe(400);

  const count = async (token?) => (await api("GET", '/memories/counts?vars={"customer_id":"c_7"}', { token })).body;
  expect(await count()).toEqual({ counts: [{ agent: "desk", caller: null, count: 2 }] });
  const token = await admit("desk");
  expect([await count(token), await find("zurich", token)]).toEqual([{ counts: [] }, []]);
});

test("a search goes on past its first batch, and from where its last page ended", async () => {
  const { one, held } = await openTwo();
  const scope = { agent: "desk", caller: null, peers: [], vars: {} };
  const memories = one.memories.open({ scope, lease: await held("run_a"), team: "desk", since: 0 });
  const add = (text) => memories.saveDraft(text).then(() => memories.keep(text, null));
  await add("rare 1");
  await add("rare 2");
  await Promise.all(Array.from({ length: 999 }, (_, index) => add(`common ${index}`)));
  await add("rare 3");
  const isRare = ({ text }) => text.startsWith("rare");

  const first = await one.memories.list({}, 2, undefined, isRare);
  const rest = await one.memories.list({}, 2, first[1].id, isRare);
  expect([first, rest].map((page) => page.map(({ text }) => text))).toEqual([["rare 3", "rare 2"], ["rare 1"]]);
});
