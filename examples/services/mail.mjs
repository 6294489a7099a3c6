// A mail server on loopback, for the examples and the tests. It keeps and prints what it gets, and passes nothing on.

import { once } from "node:events";
import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";

const fromQuotedPrintable = (encoded) => {
  const toByte = (_match, hex) => String.fromCharCode(Number.parseInt(hex, 16));
  return Buffer.from(encoded.replaceAll("=\n", "").replaceAll(/=([\dA-F]{2})/g, toByte), "latin1");
};

/** A header that is not ASCII comes as encoded words, such as =?UTF-8?Q?caf=C3=A9?=. */
function decodeHeader(value) {
  const decodeWord = (_match, encoding, word) =>
    encoding === "B" ? Buffer.from(word, "base64") : fromQuotedPrintable(word.replaceAll("_", " "));
  return value.replaceAll(/=\?UTF-8\?([BQ])\?(.*?)\?=(?:\s+(?==\?))?/gi, decodeWord);
}

/** Reads a message of one plain-text part, which is all that Dept sends. */
function parseMessage(raw) {
  const [, head, body] = /^(.*?)\n\n(.*)$/s.exec(raw.replaceAll("\r\n", "\n")) ?? [raw, raw, ""];
  const fields = head.split(/\n(?![ \t])/).map((field) => field.replaceAll("\n", "").split(/:\s*(.*)/s));
  const headers = Object.fromEntries(fields.map(([name, value = ""]) => [name.toLowerCase(), decodeHeader(value)]));
  const encoding = headers["content-transfer-encoding"];
  if (encoding === "base64") return { headers, text: String(Buffer.from(body, "base64")).replaceAll("\r\n", "\n") };
  return { headers, text: encoding === "quoted-printable" ? String(fromQuotedPrintable(body)) : body };
}

function printMessage({ to, subject, text }) {
  const lines = [`Mail to ${to.join(", ")}: ${subject}`, ...text.trimEnd().split("\n")];
  console.log(lines.join("\n  | ").replaceAll(/[^\P{Cc}\n\t]/gu, ""));
}

/**
 * Give Dept `url` in the channel's variable. Each of `messages` is {from, to, subject, text, headers, user, isSecure},
 * and `onMessage` hears of it. The other options are those of smtp-server.
 */
export async function startMail({ port = 0, onMessage = printMessage, ...options } = {}) {
  const messages = [];
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 10,
    ...options,
    onData(stream, { envelope, user, secure }, done) {
      const keep = async (raw) => {
        const { headers, text } = parseMessage(raw);
        const to = envelope.rcptTo.map(({ address }) => address);
        const message = {
          from: envelope.mailFrom.address,
          to,
          subject: headers.subject,
          text,
          headers,
          user,
          isSecure: secure,
        };
        messages.push(message);
        await onMessage(message);
      };
      text(stream)
        .then(keep)
        .then(() => done(), done);
    },
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  // A client that hangs up is no reason to stop.
  server.on("error", () => {});
  const host = `127.0.0.1:${server.server.address().port}`;
  return { host, url: `smtp://${host}`, messages, stop: () => new Promise((stopped) => server.close(stopped)) };
}
