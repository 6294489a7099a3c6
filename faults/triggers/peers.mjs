// The model, the shop and the mail server that the triggers' runs meet. Their ledgers are what the judge believes.
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import PostalMime from "postal-mime";
import { SMTPServer } from "smtp-server";
import { listen, sendJson } from "../listen.mjs";
import { delta, event } from "../model.mjs";
import { isGated } from "./plan.mjs";

const REFUSE_EVERY = 8;

/** Its replies are scripted: one write, which for half of the deeds needs an approval, and then an answer. */
export function startModel({ chance, onError }) {
  return listen(async (request, { messages }, response) => {
    const [, deed] = /Do ([\w@-]+)/.exec(JSON.stringify(messages[1]));
    const called = { name: isGated(deed, chance) ? "refund" : "send", arguments: JSON.stringify({ deed }) };
    const reply = messages.some(({ role }) => role === "tool")
      ? delta({ content: "Done." }, "stop")
      : delta({ tool_calls: [{ index: 0, id: "call_0", type: "function", function: called }] }, "tool_calls");
    const usage = { prompt_tokens: Math.ceil(request.headers["content-length"] / 4), completion_tokens: 5 };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${reply}${event({ choices: [], usage })}data: [DONE]\n\n`);
  }, onError);
}

/** `commits` counts the writes of each deed. It answers late, so that kills find writes in flight. */
export async function startShop({ sleep, onError }) {
  const commits = new Map();
  const server = await listen(async (_request, { deed }, response) => {
    commits.set(deed, (commits.get(deed) ?? 0) + 1);
    await sleep(50).catch(() => {});
    sendJson(response, { ok: true });
  }, onError);
  return { ...server, commits };
}

/** A real SMTP server, which puts off one mail in eight. `notified` counts the mails that it took, by pending. */
export async function startMail({ count, onError }) {
  const notified = new Map();
  let mails = 0;
  const receive = async (stream) => {
    const whole = await buffer(stream).catch(() => undefined);
    if (!whole) return new Error("Its sender was killed while it was being sent.");
    const { text = "" } = await PostalMime.parse(whole);
    if (mails++ % REFUSE_EVERY === 0) {
      count("mails_put_off");
      return Object.assign(new Error("Try again later"), { responseCode: 451 });
    }
    count("mails");
    for (const id of new Set(text.match(/\bp_\w+/g))) notified.set(id, (notified.get(id) ?? 0) + 1);
    return undefined;
  };
  const server = new SMTPServer({
    disabledCommands: ["STARTTLS", "AUTH"],
    disableReverseLookup: true,
    closeTimeout: 1,
    onData: (stream, _session, done) => receive(stream).then(done, onError),
  });
  // A server that is killed resets its connection.
  server.on("error", () => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve));
  return { host: `127.0.0.1:${server.server.address().port}`, notified, close };
}
