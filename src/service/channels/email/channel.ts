import { createTransport } from "nodemailer";
import { getMessage } from "../../../base/errors.ts";
import { allowPrivateRemedy, coversHost } from "../../../base/hosts.ts";
import { type EmailSettings, isEmailAddress, parseSender } from "../../../definitions/schemas/channels.ts";
import { createConnector, readAuthorities } from "../../../net/connections.ts";
import { MAIL_URL_FORM, type MailServer, parseMailServer } from "../../../net/mail-server.ts";
import { isLoopback } from "../../../net/proxy-settings.ts";
import { type Channel, type ChannelContext, ChannelError, readVariable } from "../channel.ts";
import { renderEmail } from "./render.ts";

const MAX_ITEMS = 50;
/** They keep vacation replies and ticket systems from answering. */
const HEADERS = { "Auto-Submitted": "auto-generated", "X-Auto-Response-Suppress": "All" };

/** Only a server on this machine, or one that dept.yaml allows, may go without TLS or without a trusted certificate. */
function chooseSecurity({ project }: ChannelContext, { url, requiresTls }: MailServer) {
  const { env, project: settings } = project.catalog;
  const secure = url.protocol === "smtps:";
  const isNear = isLoopback(url) || coversHost(settings.value.network?.allow_private ?? [], url);
  const isStrict = secure || requiresTls || !isNear;
  return { secure, requireTLS: isStrict && !secure, tls: { rejectUnauthorized: isStrict, ca: readAuthorities(env) } };
}

/** A refusal of the recipient or the message is final. One of the login or the sender passes when the settings are mended. */
function explainFailure({ url }: MailServer, variable: string, error: unknown): ChannelError {
  const { code, command = "", responseCode = 0 } = Object(error);
  const isFinal = responseCode >= 500 && responseCode !== 530 && /^(RCPT TO|DATA)/.test(command);
  const cause = `The mail server ${url.host} did not take it: ${getMessage(error).replace(/\.?\s*$/, ".")}`;
  if (code === "EAUTH" || responseCode === 530) return new ChannelError(`${cause} Check the login in ${variable}.`);
  if (/certificate/i.test(cause)) {
    return new ChannelError(`${cause} If it has an authority of its own, name that file in NODE_EXTRA_CA_CERTS.`);
  }
  if (command !== "STARTTLS") return new ChannelError(cause, { isFinal });
  return new ChannelError(`${cause} Nothing is sent without TLS. ${allowPrivateRemedy(url.host)}`);
}

export function createEmailChannel(context: ChannelContext<EmailSettings>): Channel {
  const { settings, project } = context;
  const server = parseMailServer(readVariable(context, settings.url_env));
  if (!server) throw new ChannelError(`${settings.url_env} is not the URL of a mail server. ${MAIL_URL_FORM}`);
  const { url, login } = server;
  const from = parseSender(settings.from);
  return {
    maxItems: MAX_ITEMS,
    async send({ to }, message, { id, signal }) {
      if (!isEmailAddress(to)) throw new ChannelError(`"${to}" is not an email address.`, { isFinal: true });
      const fail = (error: unknown): Promise<never> => Promise.reject(explainFailure(server, settings.url_env, error));
      const security = chooseSecurity(context, server);
      const connect = createConnector({ env: project.catalog.env }, signal);
      const transport = createTransport({
        host: url.hostname.replace(/^\[|\]$/g, ""),
        port: Number(url.port),
        auth: login,
        ...security,
        getSocket: (_options, done) => void connect(url).then((connection) => done(null, { connection }), done),
        disableFileAccess: true,
        disableUrlAccess: true,
      });
      const messageId = `<${id}@${from?.address.split("@")[1]}>`;
      const mail = { from, to: { name: "", address: to }, messageId, headers: HEADERS, ...renderEmail(message) };
      await transport.sendMail({ ...mail, signal }).catch(fail);
      return undefined;
    },
  };
}
