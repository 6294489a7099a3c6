import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { findMessageFaults, findViewFaults, MAX_BLOCKS_LENGTH } from "../../examples/services/slack/block-kit.mjs";
import { EVENT_SCOPES, SCOPES } from "../../examples/services/slack/web-api.mjs";
import { Project } from "../../src/engine/project.ts";
import { openChannel } from "../../src/service/channels/open.ts";
import { drawMessage, MAX_DIGEST_ITEMS } from "../../src/service/channels/slack/messages.ts";
import { drawAnswerForm, drawChangeForm, readChanges } from "../../src/service/channels/slack/modals.ts";
import { APP, listButtons, listElements, MANIFEST, readText, setUpSlack } from "../rig/slack.ts";

const run = { id: "run_1", team: "desk" };
const reply = (text) => ({ kind: "reply", run, status: "completed", text, notes: [] });
const draw = (message) => drawMessage(message, { takesClicks: true });
const approval = (args, more) => ({
  kind: "pending",
  run,
  pending: {
    id: "p_1",
    run_id: run.id,
    kind: "approval",
    member: "desk",
    tool: "refund",
    arguments: args,
    input_schema: {},
  },
  ...more,
});

test("the manual's manifest has the scopes of the methods that Dept calls and of its events, and no others", () => {
  const folder = "src/service/channels/slack";
  const source = readdirSync(folder).map((file) => readFileSync(`${folder}/${file}`, "utf8"));
  const methods = [...source.join("").matchAll(/\bclient\.(\w+\.[\w.]+)\(/g)].map(([, method]) => method);
  expect(new Set(methods)).toEqual(new Set(Object.keys(SCOPES)));
  expect(APP.events).toEqual(["app_mention", "message.im"]);
  const needed = [
    ...methods.flatMap((method) => SCOPES[method] ?? []),
    ...APP.events.map((event) => EVENT_SCOPES[event]),
  ];
  expect(new Set(APP.scopes)).toEqual(new Set(needed));
  expect(MANIFEST.settings).toMatchObject({ socket_mode_enabled: true, interactivity: { is_enabled: true } });
});

test("an answer keeps its code and its bold text, mentions nobody, and shows where each link leads", () => {
  const text =
    "# Hi <!here>\n**Pay** at [your bank](https://evil.example/x), not https://bank.example@evil.example.\n```js\nlet a = `<@U1>`;\n```\n`b`";
  const [content] = draw(reply(text));
  expect(listElements(content).filter(({ elements }) => !elements)).toEqual([
    { type: "text", text: "Hi <!here>", style: { bold: true } },
    { type: "text", text: "\n" },
    { type: "text", text: "Pay", style: { bold: true } },
    { type: "text", text: " at your bank (" },
    { type: "link", url: "https://evil.example/x" },
    { type: "text", text: "), not " },
    { type: "text", text: "https://bank.example@evil.example" },
    { type: "text", text: "." },
    { type: "text", text: "let a = `<@U1>`;" },
    { type: "text", text: "b", style: { code: true } },
  ]);
  expect(content.preview).not.toContain("here");
});

test("a request that a rail hides is not approved in Slack, and a channel that hears no click shows no button", () => {
  expect(listButtons(draw(approval({}, { isWithheld: true }))[0])).toEqual(["Deny"]);
  expect(listButtons(drawMessage(approval({ amount: 1 }), { takesClicks: false })[0])).toEqual([]);
});

test("whatever a model writes, each message and modal is within Block Kit's limits, and an untouched form changes nothing", () => {
  const piece = fc.constantFrom(
    "word ",
    "\n",
    "```\n",
    "**b** ",
    "`c`",
    "https://a.example ",
    "<&>",
    "語",
    "😀",
    '"\\',
    "\u200b",
    "\0",
  );
  const repeated = fc.tuple(fc.array(piece, { maxLength: 4 }), fc.constantFrom(1, 40, 900, 4000));
  const text = repeated.map(([pieces, count]) => pieces.join("").repeat(count));
  const args = fc.dictionary(
    text.map((key) => key.slice(0, 40).toWellFormed()),
    fc.oneof(text, fc.integer(), fc.array(fc.boolean())),
    { maxKeys: 3 },
  );
  const holds = (words, given) => {
    const item = approval(given);
    const decided = approval(given, { decision: { verdict: "approved", text: words, arguments: given } });
    const failed = { kind: "failed", run, causes: [words] };
    const digests = [item, failed].map((one) => ({
      kind: "digest",
      items: Array(MAX_DIGEST_ITEMS).fill(one),
      omitted: 3,
    }));
    for (const { blocks } of [{ ...reply(words), notes: [words] }, item, decided, failed, ...digests].flatMap(draw)) {
      expect(findMessageFaults(blocks)).toEqual([]);
      expect(Buffer.byteLength(JSON.stringify(blocks))).toBeLessThan(MAX_BLOCKS_LENGTH);
    }
    const form = drawChangeForm(item);
    expect([form, drawAnswerForm(item)].flatMap(findViewFaults)).toEqual([]);
    const inputs = form.blocks.filter(({ element }) => element);
    const values = inputs.map(({ block_id, element }) => [block_id, { value: { value: element.initial_value } }]);
    expect(readChanges(item, Object.fromEntries(values))).toEqual({ changes: {}, errors: {} });
  };
  fc.assert(fc.property(text, args, holds), { numRuns: 60 });
});

async function openOffice(options = {}) {
  const { slack, dir, env } = await setUpSlack(options);
  const project = await Project.load({ dir, env });
  onTestFinished(() => project.close());
  const channel = await openChannel(project, "office");
  const { signal } = new AbortController();
  return { slack, send: (to, message) => channel.send({ channel: "office", to }, message, { id: "n_1", signal }) };
}

test("a long answer comes in several messages, in order, and says so if even those cannot hold it", async () => {
  const { slack, send } = await openOffice();
  const lines = Array.from({ length: 1000 }, (_, at) => `Line ${at}`);
  await send("#general", reply(lines.join("\n")));
  expect(slack.messages).toHaveLength(3);
  expect(slack.messages.map(readText).join("\n")).toBe(lines.join("\n"));
  await send("#general", reply("word ".repeat(10_000)));
  expect(readText(slack.messages.at(-1))).toMatch(/goes on for 18,000 more characters. All of it is in run_1/);
});

test("a failure names its remedy, and says whether and when to try again", async () => {
  const { slack, send } = await openOffice();
  const fail = (to = "#general") => send(to, { kind: "test" }).catch((error) => error);
  expect(await fail("#private")).toMatchObject({
    message: expect.stringMatching(/not_in_channel. Invite/),
    isFinal: false,
  });
  slack.failNext("chat.postMessage", { retryAfter: 30 });
  expect(await fail()).toMatchObject({ waitMs: 30_000, isFinal: false });
  slack.failNext("chat.postMessage", { status: 503, error: "service_unavailable" });
  expect(await fail()).toMatchObject({ message: expect.stringContaining("503"), isFinal: false });
  slack.failNext("chat.postMessage", { error: "is_archived" });
  expect(await fail()).toMatchObject({ isFinal: true });
  expect(slack.calls).toHaveLength(4);

  const lacking = await openOffice({ slack: { scopes: [] } });
  await expect(lacking.send("#general", { kind: "test" })).rejects.toThrow(/Give the app the scope chat:write/);
  const unlisted = await openOffice({ project: { network: {} } });
  await expect(unlisted.send("#general", { kind: "test" })).rejects.toThrow(/private address.*allow_private/);
  expect(unlisted.slack.calls).toEqual([]);
});
