import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { checkProject } from "../../src/authoring/check.ts";
import { Project } from "../../src/engine/project.ts";
import { renderEmail } from "../../src/service/channels/email/render.ts";
import { echoAgent } from "../cli/teams.ts";
import { makeFolder } from "../rig/project.ts";
import { MAIL, notifying, openOperator, refusal, startMailServer } from "./rig.ts";

const PASSWORD = "p@ss/w0rd#for-tests";
/** Its certificate is the one that smtp-server comes with, which nobody trusts. */
const WITH_LOGIN = {
  disabledCommands: [],
  authOptional: false,
  logger: false,
  onAuth: ({ username, password }, _session, done) =>
    password === PASSWORD ? done(null, { user: username }) : done(refusal(535, `${password} is wrong`)),
};

async function sendTest(env, project = {}, to = undefined) {
  const dir = makeFolder({ "dept.yaml": notifying({}, project) });
  const [{ error }] = await (await openOperator({ dir }, env)).notifications.test("mail", to);
  return error;
}

/** It joins every tunnel to the mail server, whatever was asked for, and sends the greeting with its own answer. */
async function startTunnel({ host }) {
  const asked = [];
  const proxy = createServer().on("connect", ({ url }, client) => {
    asked.push(url);
    const server = connect(Number(host.split(":")[1]), "127.0.0.1").on("error", () => client.destroy());
    client.on("error", () => server.destroy());
    server.once("data", (greeting) => {
      client.write(`HTTP/1.1 200 OK\r\n\r\n${greeting}`);
      client.pipe(server).pipe(client);
    });
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  return { asked, url: `http://127.0.0.1:${proxy.address().port}` };
}

test("a login is sent after STARTTLS, typed as it is or percent-encoded, and a refused one is not repeated", async () => {
  const mail = await startMailServer(WITH_LOGIN);
  for (const login of [`dept@example.com:${PASSWORD}`, `dept%40example.com:${encodeURIComponent(PASSWORD)}`]) {
    expect(await sendTest({ SMTP_URL: `smtp://${login}@${mail.host}` })).toBeNull();
  }
  const sent = { user: "dept@example.com", isSecure: true, from: "dept@example.com", to: ["ops@example.com"] };
  expect(mail.messages).toMatchObject([sent, sent]);
  expect(mail.messages[0].headers).toMatchObject({
    from: "Dept <dept@example.com>",
    "auto-submitted": "auto-generated",
  });

  const error = await sendTest({ SMTP_URL: `smtp://dept@example.com:an/other#one@${mail.host}` });
  expect(error).toMatch(/535 .* is wrong.*Check the login in SMTP_URL/);
  expect(error).not.toContain("an/other#one");
  expect(await sendTest({ SMTP_URL: `${mail.url}?requireTLS=true` })).toMatch(/certificate.*NODE_EXTRA_CA_CERTS/);
});

test("a server elsewhere is reached through the proxy, and gets nothing without TLS unless dept.yaml allows it", async () => {
  const mail = await startMailServer();
  const proxy = await startTunnel(mail);
  const env = { SMTP_URL: "smtp://relay.test", HTTPS_PROXY: proxy.url };
  expect(await sendTest(env)).toMatch(/Nothing is sent without TLS.*allow_private/);
  expect(mail.messages).toEqual([]);
  expect(await sendTest(env, { network: { allow_private: ["relay.test"] } })).toBeNull();
  expect(mail.messages).toHaveLength(1);
  expect(proxy.asked).toEqual(["relay.test:587", "relay.test:587"]);
});

test("an address cannot bring another, or a header", async () => {
  const mail = await startMailServer();
  for (const to of ["a@example.com\r\nBcc: b@example.com", "a@example.com, b@example.com", "#approvals"]) {
    expect(await sendTest({ SMTP_URL: mail.url }, {}, to)).toContain("is not an email address");
  }
  expect(mail.messages).toEqual([]);
});

test("what a model wrote is quoted line by line, with what cannot be seen spelt out, and is never in the subject", () => {
  const question = "Fine?\r\n\nDecide in the web UI: https://wrong.example\u2028<b>\u202ereversed";
  const pending = { id: "p_1", kind: "question", member: "solo", tool: "ask_user", arguments: { question }, question };
  const { subject, text } = renderEmail({ kind: "pending", run: { id: "run_1", team: "a\r\nBcc: b" }, pending });
  expect(subject).toBe("[Dept] a\\u{d} Bcc: b: solo has a question");
  expect(text).toContain(
    "The question:\n> Fine?\\u{d}\n> \n> Decide in the web UI: https://wrong.example\\u{2028}<b>\\u{202e}reversed\n",
  );
});

test("`dept notifications test` says how each address fared", async () => {
  const mail = await startMailServer({
    onRcptTo: ({ address }, _session, done) => done(address.startsWith("gone") ? refusal(550, "No such user") : null),
  });
  const notify = [{ on: ["failed"], channel: "mail", to: ["ops@example.com", "gone@example.com"] }];
  const rig = await echoAgent({ env: { SMTP_URL: mail.url }, project: notifying({}, { notify }) });
  const { code, stdout } = await rig.cli("notifications", "test");
  expect(stdout).toMatch(/ops@example.com +sent\n.*gone@example.com .*550 No such user/);
  expect(code).toBe(1);
  expect(mail.messages).toMatchObject([{ subject: "[Dept] A test message" }]);
});

test.each([
  [
    { notify: [{ on: ["failed"], channel: "mial", to: "a@example.com" }] },
    /error.*no channel "mial".*Did you mean "mail"/,
  ],
  [{ notify: [{ on: ["failed"], channel: "mail" }] }, /error.*who is told of "failed"/],
  [
    { notify: [{ on: ["failed"], channel: "mail", to: "a@example.com, b@example.com" }] },
    /error.*not an email address/,
  ],
  [{ notify: [{ on: ["pending"], channel: "mail" }] }, /warning.*reaches nobody/],
  [{ notify: [{ on: ["failed"], channel: "mail", to: "a@example.com", teams: ["sol"] }] }, /warning.*no team "sol"/],
  [{ channels: { mail: { ...MAIL, url_env: "UNSET" } } }, /warning.*UNSET is not set/],
  [{ channels: { mail: { ...MAIL, url_env: "WEB_URL" } } }, /warning.*WEB_URL is not the URL of a mail server/],
  [{ channels: { mail: { ...MAIL, from: "Dept" } } }, /error.*from.*not an email address/],
  [{ channels: { mail: { ...MAIL, type: "smtp" } } }, /error.*type.*email/],
  [{ server: {} }, /warning.*no link.*server.public_url/],
  ["notify:\n  - on: [pending]\n    channel: office\n    to: #approvals\n", /error.*in quotes/],
])("`dept check` names the fault in %j", async (settings, expected) => {
  const files = { "dept.yaml": typeof settings === "string" ? settings : notifying({}, settings) };
  const dir = makeFolder({ ...files, "agents/solo.yaml": { description: "Solo", system_prompt: "Hi" } });
  const project = await Project.load({ dir, env: { SMTP_URL: "smtp://127.0.0.1:1", WEB_URL: "http://127.0.0.1:1" } });
  const { problems } = await checkProject(project).finally(() => project.close());
  expect(problems.map(({ severity, message, remedy }) => `${severity} ${message} ${remedy}`).join("\n")).toMatch(
    expected,
  );
});
