import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { unlessAborted } from "../../base/abort.ts";
import { DeptError, getMessage, refuse } from "../../base/errors.ts";
import { isLoopbackUrl } from "../../base/hosts.ts";
import type { OperatorClient } from "../../service/service.ts";
import { note } from "../output.ts";
import { openBrowser } from "./browser.ts";

const ANY_PORT = "http://127.0.0.1:0/callback";
const WAIT_MS = 15 * 60_000;

export interface SignInOptions {
  /** In place of the slot's own. */
  redirectUri?: string;
  opensBrowser: boolean;
  signal: AbortSignal;
  /** Prints the address of the sign-in page. */
  show(url: string): void;
}

/** What the service sent the browser back with, and that browser if it is on this machine. */
interface Callback {
  query: string;
  browser?: ServerResponse;
}

/** Gives the redirect URI, as it was written unless its port was left to the system. Services compare it as text. */
async function listen(server: Server, written: string): Promise<string> {
  const url =
    URL.parse(written) ?? refuse("The redirect URI is not a URL.", "Write it like http://127.0.0.1:8976/callback.");
  if (!isLoopbackUrl(url)) return written;
  await once(server.listen(Number(url.port || 80), url.hostname === "[::1]" ? "::1" : "127.0.0.1"), "listening").catch(
    (error) =>
      refuse(
        `Dept cannot listen on ${url.host}: ${getMessage(error)}.`,
        "Free that port, or choose another with --port.",
      ),
  );
  if (url.port !== "0") return written;
  url.port = String((server.address() as AddressInfo).port);
  return url.href;
}

function reply(browser: ServerResponse | undefined, status: number, text: string): Promise<void> {
  const headers = {
    "content-type": "text/plain; charset=utf-8",
    "x-content-type-options": "nosniff",
    connection: "close",
  };
  return new Promise((done) =>
    browser && !browser.destroyed ? browser.once("close", done).writeHead(status, headers).end(text) : done(),
  );
}

/** Any program on this machine can call the port, so only a request with the right state ends the wait. */
function waitForCallback(server: Server, lines: ReturnType<typeof createInterface>, state: string): Promise<Callback> {
  const findQuery = (address = ""): string | undefined => {
    const query = /\?([^#\s"']*)/.exec(address)?.[1];
    return new URLSearchParams(query).get("state") === state ? query : undefined;
  };
  return new Promise((resolve, reject) => {
    const late = new DeptError("unavailable", `Nobody signed in within ${WAIT_MS / 60_000} minutes.`, "Try again.");
    const timer = setTimeout(reject, WAIT_MS, late);
    lines.once(
      "close",
      () => server.listening || reject(new DeptError("usage", "No address was pasted.", "Try again.")),
    );
    server.once("close", () => clearTimeout(timer));
    server.on("request", ({ url }, browser) => {
      const query = findQuery(url);
      if (query) resolve({ query, browser });
      else void reply(browser, 404, "This is not the sign-in that Dept is waiting for.");
    });
    lines.on("line", (line) => {
      const query = findQuery(line);
      if (query) resolve({ query });
      else if (line.trim())
        note("That is not where this sign-in ended. Paste the whole address, with its code and state.");
    });
  });
}

/** Has a person sign in. The service's answer comes to a port of this machine, or is pasted, as it must be over SSH. */
export async function signInAtTerminal(
  { signIns }: OperatorClient,
  { agent, slot }: { agent: string; slot: string },
  options: SignInOptions,
) {
  const server = createServer();
  let lines: ReturnType<typeof createInterface> | undefined;
  try {
    const redirectUri = await listen(
      server,
      options.redirectUri ?? (await signIns.get(agent, slot)).redirect_uri ?? ANY_PORT,
    );
    const { url, state } = await signIns.begin(agent, slot, redirectUri);
    lines = createInterface({ input: process.stdin, terminal: false });
    const callback = waitForCallback(server, lines, state);
    note(`Sign in for ${agent} at this address. The service then sends your browser to ${redirectUri}.`);
    options.show(url);
    note("If that page does not load, as over SSH, copy its address from the browser and paste it here.");
    if (options.opensBrowser) openBrowser(url);
    const { query, browser } = await unlessAborted(callback, options.signal);
    const signedIn = await signIns.finish(query).catch(async (error) => {
      await reply(browser, 400, `The sign-in failed. ${getMessage(error)}`);
      throw error;
    });
    await reply(browser, 200, `You have signed in for ${agent}, and can close this tab.`);
    return signedIn;
  } finally {
    lines?.close();
    server.close().closeAllConnections();
  }
}
