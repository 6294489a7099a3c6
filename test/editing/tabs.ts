// A browser with several tabs, before a server whose every request is carried out and answered when the test says.

import { DraftModel } from "../../web/src/editing/model/draft-model.ts";
import { createDraftStore } from "../../web/src/editing/model/store.ts";

export const NAME = "desk";

/** Lets the models act on the answers that they have been given. */
export const flush = () => new Promise(setImmediate);

export function createBrowser(definition) {
  const items = new Map();
  let time = 0;
  let ids = 0;
  const now = () => time;
  const browser = {
    items,
    isFull: false,
    tabs: [],
    /** Under way, oldest first. */
    requests: [],
    /** Every state that the file has had. Null while there is none, and "broken" while it does not parse. */
    history: [definition],
    /** Called just before a save replaces the file, and after a tab has stored a draft. */
    onOverwrite(_request) {},
    onStore(_id, _tab) {},
    wait(ms) {
      time += ms;
    },
    getFile: () => browser.history.at(-1),
    openStore(tab, scope = "project") {
      const storage = {
        get length() {
          return items.size;
        },
        key: (at) => [...items.keys()][at],
        getItem: (key) => items.get(key) ?? null,
        removeItem: (key) => items.delete(key),
        setItem(key, text) {
          if (browser.isFull) throw new Error("QuotaExceededError");
          items.set(key, text);
          browser.onStore(JSON.parse(text).id, tab);
        },
      };
      return createDraftStore({ storage, scope, now: () => ++time, newId: () => `id${++ids}` });
    },
    openTab() {
      const tab = { floor: 0 };
      const send = (edit) =>
        new Promise((resolve, reject) => {
          browser.requests.push({
            tab,
            edit: structuredClone(edit),
            resolve,
            reject,
            since: browser.history.length - 1,
          });
        });
      tab.store = browser.openStore(tab);
      tab.model = new DraftModel(
        NAME,
        tab.store,
        { read: send, save: send, isLost: ({ message }) => message === "lost" },
        now,
      );
      tab.getView = () => tab.model.getState().step?.value;
      tab.model.refresh();
      browser.tabs.push(tab);
      return tab;
    },
    /** Its requests may still reach the server. */
    closeTab: (tab) => browser.tabs.splice(browser.tabs.indexOf(tab), 1),
    carryOut(request) {
      const describe = (file) => ({
        definition: file === "broken" ? null : structuredClone(file),
        version: file && JSON.stringify(file),
      });
      if (request.answer) return;
      if (request.edit && request.edit.version !== describe(browser.getFile()).version)
        request.answer = new Error("conflict");
      else if (request.edit) {
        browser.onOverwrite(request);
        browser.history.push(request.edit.definition);
      }
      request.answer ??= describe(browser.getFile());
    },
    /** With `failure`, that is all that the tab hears. A request that is "lost" and not carried out yet still can be. */
    answer(request, failure) {
      if (!failure) browser.carryOut(request);
      if (request.answer || failure !== "lost") browser.requests.splice(browser.requests.indexOf(request), 1);
      if (request.isHeard || !browser.tabs.includes(request.tab)) return;
      request.isHeard = true;
      if (failure) request.reject(new Error(request.answer ? "lost" : failure));
      else if (request.answer instanceof Error) request.reject(request.answer);
      else {
        request.tab.floor = Math.max(request.tab.floor, request.since);
        request.resolve(request.answer);
      }
    },
    async answerAll() {
      while (browser.requests.length > 0) {
        browser.answer(browser.requests[0]);
        await flush();
      }
    },
  };
  return browser;
}
