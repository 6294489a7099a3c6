import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeDefinitions } from "../../web/src/editing/model/merge.ts";
import { isSame, listRenamings, withRenaming } from "../../web/src/editing/model/notes.ts";
import { rounds } from "../rig/fuzz.ts";
import { createBrowser, flush, NAME } from "./tabs.ts";

/** Every text that is typed or written to disk is a word that was never used before. */
const listWords = (value) => JSON.stringify(value ?? null).match(/w\d+/g) ?? [];

const WEIGHTS = {
  ...{ edit: 8, retype: 1, undo: 3, redo: 2, discard: 1, bringBack: 1, save: 5, merge: 4, keepAsNew: 2, switch: 1 },
  ...{ reload: 2, open: 1, close: 1, look: 3, wait: 1, fill: 1, free: 2 },
  ...{ carryOut: 3, answer: 5, answerAll: 5, lose: 2, fail: 1, write: 3, remove: 1, break: 1 },
};
const action = fc.record({
  type: fc.constantFrom(...Object.entries(WEIGHTS).flatMap(([type, weight]) => Array(weight).fill(type))),
  pick: fc.nat(5),
  field: fc.constantFrom("a", "b", "c"),
});

/** Plays the actions, and checks the three promises after each. `met` counts what the runs have come across. */
async function play(isNew, actions, met) {
  const browser = createBrowser(isNew ? null : { a: "w0" });
  const { tabs, requests, history } = browser;
  const count = (what) => met.set(what, (met.get(what) ?? 0) + 1);
  let words = 0;
  /** Typed, and neither saved nor edited away. */
  const owed = new Set();
  /** By stored draft, the words that its author had seen. */
  const seenBy = new Map();
  browser.onStore = (id, tab) => seenBy.set(id, tab?.seen ?? new Set());
  browser.onOverwrite = ({ tab, edit }) => {
    const replaced = listWords(browser.getFile()).filter((word) => !listWords(edit.definition).includes(word));
    expect(
      replaced.filter((word) => !tab.seen.has(word)),
      "overwritten unseen",
    ).toEqual([]);
    expect(browser.getFile()).not.toBe("broken");
    if (replaced.length > 0) count("overwrite");
  };
  const inherit = (tab, id = tab.model.getState().keptId) => {
    for (const word of seenBy.get(id) ?? []) tab.seen.add(word);
  };
  const open = () => inherit(Object.assign(browser.openTab(), { seen: new Set() }));
  const listStored = (store) => listWords(store.list().map(({ value }) => value));
  const close = (tab) => {
    // The person was told that closing this tab loses these.
    const stored = browser.openStore().list();
    const unstored = tab.store.list().filter(({ id }) => !stored.some((kept) => kept.id === id));
    if (tab.store.isAtRisk()) for (const word of listWords(unstored.map(({ value }) => value))) owed.delete(word);
    browser.closeTab(tab);
  };
  const editAway = (tab, act, mayGo = () => true) => {
    const before = listWords(tab.getView());
    act();
    const after = listWords(tab.getView());
    for (const word of before) if (!after.includes(word) && mayGo(word)) owed.delete(word);
    for (const word of after) if (!before.includes(word)) owed.add(word);
  };
  if (isNew) browser.openStore().put({ name: NAME, base: { definition: {}, version: null }, value: { a: "w0" } });
  open();
  await browser.answerAll();

  for (const { type, pick, field } of actions) {
    if (tabs.length === 0) open();
    const tab = tabs[pick % tabs.length];
    const { model, store } = tab;
    const { step, disk, conflict, keptId } = model.getState();
    const request = requests[pick % requests.length];
    const other = store.list().filter(({ id }) => id !== keptId)[pick % 2];
    const file = browser.getFile();
    const acts = {
      edit: () => editAway(tab, () => model.edit({ ...step?.value, [field]: `w${++words}` }, field)),
      retype: () => editAway(tab, () => model.edit({ ...step?.value, [field]: step?.base.definition[field] })),
      undo: () => editAway(tab, model.undo),
      redo: () => editAway(tab, model.redo),
      discard: model.discard,
      bringBack() {
        if (!other?.isDiscarded) return;
        inherit(tab, other.id);
        store.put({ ...other, isDiscarded: false }, other.id);
      },
      save: () =>
        model.save().then(
          () => count("saved"),
          ({ message }) => count(message),
        ),
      merge() {
        if (conflict !== "changed") return;
        for (const word of listWords(disk.definition)) tab.seen.add(word);
        const given = step.value[field];
        editAway(
          tab,
          () => model.merge(disk, ([key]) => key === field),
          (word) => word === given,
        );
        count("merge");
      },
      keepAsNew: model.keepAsNew,
      switch() {
        if (!other || other.isDiscarded) return;
        inherit(tab, other.id);
        model.open(other);
        count("switch");
      },
      reload: () => [close(tab), open()],
      open: () => tabs.length < 3 && open(),
      close: () => close(tab),
      look: model.refresh,
      wait: () => browser.wait(2000),
      fill: () => (browser.isFull = true),
      free: () => (browser.isFull = false),
      carryOut: () => request && browser.carryOut(request),
      answer: () => request && browser.answer(request),
      lose: () => request && browser.answer(request, "lost"),
      fail: () => request && browser.answer(request, "failed"),
      write: () => history.push({ ...(file !== "broken" && file), [field]: `w${++words}` }),
      remove: () => history.push(null),
      break: () => history.push("broken"),
    };
    for (const one of tabs) for (const word of listWords(one.getView())) one.seen.add(word);
    if (type === "answerAll") await browser.answerAll();
    else acts[type]();
    await flush();

    const safe = [...listWords(history), ...listStored(browser.openStore())];
    const warned = tabs.flatMap((one) => (one.store.isAtRisk() ? listStored(one.store) : []));
    expect(
      [...owed].filter((word) => !safe.includes(word) && !warned.includes(word)),
      "lost",
    ).toEqual([]);
    if (warned.length > 0) count("full");
    for (const one of tabs) {
      const state = one.model.getState();
      if (state.conflict) count(state.conflict);
      // A tab cannot know of a change that came after it last asked.
      const isOnDisk = history.slice(one.floor).some((version) => isSame(version, one.getView()));
      if (state.status === "saved") expect(isOnDisk, "called saved").toBe(true);
    }
  }

  await browser.answerAll();
  for (const { model } of tabs) model.refresh();
  await browser.answerAll();
  for (const { model, getView } of tabs) {
    if (model.getState().status === "saved") expect(isSame(getView(), browser.getFile()), "called saved").toBe(true);
  }
}

test("UI7: no draft is lost, called saved when it is not, or saved over a version that was not seen", async () => {
  const met = new Map();
  const actions = fc.array(action, { maxLength: 60, size: "max" });
  await fc.assert(
    fc.asyncProperty(fc.boolean(), actions, (isNew, played) => play(isNew, played, met)),
    rounds(400),
  );
  const expected = "saved conflict lost failed overwrite merge switch full changed deleted unreadable".split(" ");
  expect(expected.filter((what) => !met.has(what))).toEqual([]);
});

async function openEditor() {
  const browser = createBrowser({ a: "old" });
  const tab = browser.openTab();
  await browser.answerAll();
  return { browser, ...tab };
}

test("UI7: an edit or an undo during a slow save stays unsaved, and a save whose answer was lost is recognised", async () => {
  const { browser, model, getView } = await openEditor();
  model.edit({ a: "first" });
  model.save();
  model.undo();
  await browser.answerAll();
  expect([getView(), model.getState().status, browser.getFile()]).toEqual([{ a: "old" }, "unsaved", { a: "first" }]);

  model.save().catch(() => {});
  model.edit({ a: "old", b: "later" });
  browser.carryOut(browser.requests[0]);
  browser.closeTab(browser.tabs[0]);
  const next = browser.openTab();
  await browser.answerAll();
  expect(next.model.getState()).toMatchObject({
    status: "unsaved",
    conflict: undefined,
    step: { value: { b: "later" } },
  });
});

test("UI7: a late answer takes no save back, and an undo past a merge meets the other change again", async () => {
  const { browser, model, getView } = await openEditor();
  model.edit({ a: "mine" });
  browser.history.push({ a: "old", b: "theirs" });
  model.refresh();
  await browser.answerAll();
  model.merge(model.getState().disk, () => false);
  model.refresh();
  model.save();
  const [read, save] = browser.requests;
  browser.carryOut(read);
  for (const request of [save, read]) {
    browser.answer(request);
    await flush();
  }
  expect([getView(), model.getState().status]).toEqual([{ a: "mine", b: "theirs" }, "saved"]);
  model.undo();
  expect([getView(), model.getState().conflict]).toEqual([{ a: "mine" }, "changed"]);
});

test("UI7: a discarded draft is kept for a week, for its own project, and never with a pasted key", async () => {
  const { browser, model, getView } = await openEditor();
  const key = `ghp_${"aB3".repeat(12)}`;
  const value = { slots: [{ env: key, oauth: { client_secret_env: `sk-${key}` } }, { env: "shop_token" }] };
  model.edit(value);
  model.discard();
  expect([getView(), model.getState().status]).toEqual([{ a: "old" }, "saved"]);
  expect([...browser.items.values()].join()).not.toContain("aB3");
  expect(browser.openStore().list()).toMatchObject([
    { isDiscarded: true, value: { slots: [{}, { env: "shop_token" }] } },
  ]);
  expect(browser.openStore(undefined, "another").list()).toEqual([]);
  model.undo();
  expect(getView()).toEqual(value);

  browser.wait(8 * 86_400_000);
  expect(
    browser
      .openStore()
      .list()
      .map(({ isDiscarded }) => isDiscarded),
  ).toEqual([undefined]);
});

test("UI7: both sides' changes are kept by key, by named item and by line, and the rest are clashes", () => {
  const base = { prompt: "1\n2\n3\n4", cap: 1, tools: [{ name: "a", url: "x" }, { name: "b" }, { name: "c" }] };
  const mine = { prompt: "one\n2\n3\n4", cap: 2, tools: [{ name: "b" }, { name: "a", url: "y" }, { name: "m" }] };
  const theirs = {
    prompt: "1\n2\n3\nfour",
    cap: 3,
    tools: [{ name: "a", url: "x", gate: true }, { name: "t" }, { name: "c" }],
  };
  const { value, differences } = mergeDefinitions({ base, mine, theirs });
  expect(value).toEqual({
    prompt: "one\n2\n3\nfour",
    cap: 2,
    tools: [{ name: "a", url: "y", gate: true }, { name: "m" }, { name: "t" }],
  });
  expect(differences.filter(({ isClash }) => isClash)).toMatchObject([{ place: ["cap"], mine: 2, theirs: 3 }]);
  expect(mergeDefinitions({ base, mine, theirs }, () => true).value.cap).toBe(3);
  const sameLine = mergeDefinitions({ base, mine, theirs: { ...base, prompt: "uno\n2\n3\n4" } });
  expect(sameLine.differences).toMatchObject([{ place: ["prompt"], isClash: true }]);
});

test("UI8: a rename that was saved and then undone is sent as a rename back", () => {
  const saved = withRenaming({}, { key: "alias", from: "desk", to: "front" });
  expect(listRenamings(saved, saved)).toEqual([]);
  expect(listRenamings(saved, {})).toEqual([{ key: "alias", from: "front", to: "desk" }]);
});
