// What a person does in the loopback Slack: write, click and fill in a modal.

import { randomUUID } from "node:crypto";
import { findViewFaults } from "./block-kit.mjs";
import { APP, TEAM } from "./workspace.mjs";

const TRIGGER_MS = 3000;
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

function describeSurface(surface) {
  if (surface.type !== "message") return { container: { type: "view", view_id: surface.id }, view: surface };
  const { channel, ts, visibleTo } = surface;
  return {
    container: { type: "message", message_ts: ts, channel_id: channel, is_ephemeral: Boolean(visibleTo) },
    channel: { id: channel },
    message: visibleTo ? undefined : surface,
  };
}

export function createActions(workspace, delivery) {
  const { bot, users, views, triggers } = workspace;

  /** As Slack's clients send what was typed. */
  const encode = (typed) =>
    typed
      .replaceAll(/[&<>]/g, (character) => ENTITIES[character])
      .replaceAll(/https?:\/\/\S+/g, "<$&>")
      .replaceAll(/(?<!\S)@(\w+)/g, (whole, name) => {
        const user = [bot, ...users].find((one) => one.name === name);
        return user ? `<@${user.id}>` : whole;
      });

  function describeSender(id) {
    const { name, team = TEAM } = workspace.findUser(id);
    const trigger_id = randomUUID();
    triggers.set(trigger_id, { user: id, expiresAt: Date.now() + TRIGGER_MS });
    return { user: { id, username: name, team_id: team }, team: { id: TEAM }, api_app_id: APP, trigger_id };
  }

  function readInput({ label, element, optional }, values) {
    const value = values[label.text] ?? element.initial_value ?? element.initial_option?.text.text ?? "";
    if (!value && !optional) throw new Error(`Please complete this required field: ${label.text}`);
    if (element.type === "plain_text_input") return { type: element.type, value: value || null };
    return { type: element.type, selected_option: element.options.find(({ text }) => text.text === value) ?? null };
  }

  return {
    /** `@dept` mentions the app. With no `channel`, it is a direct message to the app. Gives the message. */
    async say(user, typed, { channel = user, thread, ...more } = {}) {
      const place = { channel: workspace.findChannel(channel).id, ...(thread && { thread_ts: thread }) };
      const message = workspace.addMessage({ user, text: encode(typed), ...place, ...more });
      await workspace.announce(message);
      return message;
    },

    /** Clicks the button with this label, in a message or a modal. Gives whether the app acknowledged it in time. */
    async click(user, surface, label) {
      const hasLabel = (element) => element.type === "button" && element.text.text === label;
      const block = surface.blocks?.find(({ elements }) => elements?.some(hasLabel));
      if (!block) throw new Error(`There is no button "${label}".`);
      const ack = await delivery.sendInteraction({
        type: "block_actions",
        ...describeSender(user),
        ...describeSurface(structuredClone(surface)),
        actions: [{ ...block.elements.find(hasLabel), block_id: block.block_id, action_ts: String(Date.now() / 1000) }],
      });
      return ack !== undefined;
    },

    /** Submits the user's open modal, with `values` by the fields' labels. Gives the errors that it then shows, by label. */
    async submit(user, values = {}) {
      const view = views.get(user);
      if (!view) throw new Error("No modal is open.");
      const inputs = view.blocks.filter(({ type }) => type === "input");
      const state = inputs.map((input) => [input.block_id, { [input.element.action_id]: readInput(input, values) }]);
      const ack = await delivery.sendInteraction({
        type: "view_submission",
        ...describeSender(user),
        view: { ...view, state: { values: Object.fromEntries(state) } },
      });
      if (!ack) throw new Error("We had some trouble connecting. Try again?");
      if (ack.response_action === "update") {
        const faults = findViewFaults(ack.view);
        if (faults.length > 0) throw new Error(faults.join("\n"));
        views.set(user, { id: view.id, ...ack.view });
      } else if (ack.response_action !== "errors") views.delete(user);
      const errors = Object.entries(ack.errors ?? {}).map(([id, error]) => {
        const input = inputs.find(({ block_id }) => block_id === id);
        if (!input) throw new Error(`The modal has no input "${id}" to show an error at.`);
        return [input.label.text, error];
      });
      return Object.fromEntries(errors);
    },
  };
}
