import { parseProxy, splitLogin } from "./proxy-settings.ts";

export interface MailServer {
  /** `smtp://host:port` or `smtps://host:port`, with no login. */
  url: URL;
  login?: { user: string; pass: string };
  /** Its URL asks for TLS even where Dept would do without. */
  requiresTls: boolean;
}

export const MAIL_URL_FORM = "Write it as smtp://user:password@host:587, or with smtps:// for port 465.";

/** The password works whether or not it is percent-encoded. Gives nothing for what is not such a URL. */
export function parseMailServer(written: string): MailServer | undefined {
  const { url, login } = parseProxy("", written.trim());
  if (!url || !/^smtps?:$/.test(url.protocol) || !/^\/?$/.test(url.pathname)) return undefined;
  if (url.search && url.search !== "?requireTLS=true") return undefined;
  const [user, pass] = splitLogin(login ?? "");
  const port = url.port || (url.protocol === "smtps:" ? 465 : 587);
  return {
    url: new URL(`${url.protocol}//${url.hostname.toLowerCase()}:${port}`),
    login: user ? { user, pass } : undefined,
    requiresTls: url.search !== "",
  };
}
