import { AgentCard } from "@a2a-js/sdk";
import type { Command } from "commander";
import { DeptError, refuse } from "../../../base/errors.ts";
import { suggest } from "../../../base/suggest.ts";
import { truncate } from "../../../base/text.ts";
import { operatorKeyEnvs } from "../../../definitions/providers/providers.ts";
import { retryRead } from "../../../members/remote/follow.ts";
import { asPeerError, CARD_PATH, type Connected, connect, fetchCard, type Peer } from "../../../members/remote/peer.ts";
import { Egress } from "../../../net/egress.ts";
import { Pools } from "../../../net/pools.ts";
import { Secrets } from "../../../net/secrets.ts";
import { EXIT } from "../../exit-codes.ts";
import { getGlobals, type Invocation, withFolder, withService } from "../../invocation.ts";
import { note, printJson } from "../../output.ts";

export interface PeerFlags {
  as?: string;
  tokenEnv?: string;
}

/** A peer as the commands see it, whether it is in this project or at a URL. */
export interface PeerLink {
  json?: boolean;
  secrets: Secrets;
  /** As it is on the wire. */
  card(): Promise<object>;
  /** With `onlyQueue`, a local peer's work is left for a server or a later command. */
  connect(onlyQueue?: boolean): Promise<Connected>;
}

type Work = (link: PeerLink) => Promise<void>;

export const UNENDING = new AbortController().signal;

function parseCardUrl(typed: string): URL {
  const url = URL.canParse(typed) ? new URL(typed) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    const remedy = "Write it as https://host/path, and give a token with --token-env.";
    refuse("That is not a plain http or https URL.", remedy);
  }
  if (!url.pathname.endsWith(".json")) url.pathname = url.pathname.replace(/\/?$/, `/${CARD_PATH}`);
  return url;
}

/** The host that was typed may be private, and alone gets the token. One that its card names has neither right. */
async function withRemote(command: Command, typed: string, { as, tokenEnv }: PeerFlags, work: Work): Promise<void> {
  if (as !== undefined) refuse("--as is for a peer in this project.", "For a URL, give a token with --token-env.");
  const url = parseCardUrl(typed);
  const { env, project } = await withFolder(command, async (folder) => folder.catalog);
  const secrets = new Secrets(env, operatorKeyEnvs(project.value), tokenEnv === undefined ? [] : [tokenEnv]);
  // What was given is not repeated, since it may be the token itself.
  if (tokenEnv !== undefined && !secrets.get(tokenEnv)) {
    refuse("The variable that --token-env names is not set.", "Give its name, and keep the token in it or in .env.");
  }
  const host = `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
  const pools = new Pools(env);
  const egress = new Egress([host, ...(project.value.network?.allow_private ?? [])], secrets, pools);
  const slot = tokenEnv === undefined ? undefined : { ref: "--token-env", env: tokenEnv, allowed_hosts: [host] };
  const access = { egress, secrets, slot };
  const once = <T>(read: (signal: AbortSignal) => Promise<T>): Promise<T> => retryRead(UNENDING, read, 1);
  await work({
    json: getGlobals(command).json,
    secrets,
    card: () => once((signal) => fetchCard(url.href, access, signal)),
    connect: () => once((signal) => connect(url.href, access, signal)),
  }).finally(() => pools.destroy());
}

/** A server does not say why it turns a caller away, but here the caller is the one who can put it right. */
function explainRefusal(error: unknown, name: string, as: string | undefined): unknown {
  const code = error instanceof DeptError ? error.code : undefined;
  if (code === "not_found") {
    return new DeptError(code, `${name} is not exposed.`, `Run \`dept a2a exposure enable ${name}\`.`);
  }
  if (code !== "forbidden") return error;
  const remedy = `Run \`dept a2a callers add ${name} --caller-agent ${as}\`.`;
  return new DeptError(code, `${as} has no grant for ${name}.`, remedy);
}

/** It goes through the handler that the server uses, so exposure, grants, usage and quota are the same. */
async function linkLocally({ service, operator, json }: Invocation, name: string, as?: string): Promise<PeerLink> {
  const { ServerCallContext } = await import("@a2a-js/sdk/server");
  const { createHandler, SIGNAL } = await import("../../../server/a2a/handler.ts");
  const { buildCard } = await import("../../../server/a2a/card.ts");
  const caller = as === undefined ? undefined : service.as(await operator.access.findAgentCaller(as.normalize()));
  const admit = () =>
    Promise.resolve(caller?.catalog.admit(name))
      .then(() => service.requireExposed(name))
      .catch((error) => Promise.reject(explainRefusal(error, name, as)));
  const context = ({ signal }: { signal?: AbortSignal } = {}) =>
    new ServerCallContext({ requestedVersion: "1.0", state: new Map([[SIGNAL, signal]]) });
  return {
    json,
    secrets: service.secrets,
    async card() {
      await admit();
      return AgentCard.toJSON(await buildCard(service, name, "")) as object;
    },
    async connect(onlyQueue) {
      if (!caller) {
        const remedy = `Name one that has a grant, with --as <agent>. To call it yourself, use \`dept run ${name}\`.`;
        refuse("A peer in this project is called by an agent.", remedy);
      }
      const handler = createHandler({ service, client: caller, team: name }, await admit());
      if (onlyQueue) await service.handOver();
      const peer: Peer = {
        sendMessage: (request, options) => handler.sendMessage(request, context(options)),
        sendMessageStream: (request, options) => handler.sendMessageStream(request, context(options)),
        resubscribeTask: (request, options) => handler.resubscribe(request, context(options)),
        getTask: (request, options) => handler.getTask(request, context(options)),
        cancelTask: (request, options) => handler.cancelTask(request, context(options)),
        listTasks: (request, options) => handler.listTasks(request, context(options)),
      };
      return { peer, streams: true };
    },
  };
}

function withLocal(command: Command, name: string, { as, tokenEnv }: PeerFlags, work: Work): Promise<void> {
  if (/[/:]/.test(name)) refuse("That is neither a name nor a whole URL.", "Start a URL with https:// or http://.");
  if (tokenEnv !== undefined) refuse("--token-env is for a URL.", "For a peer in this project, use --as <agent>.");
  return withService(command, async (invocation) => {
    const teams = await invocation.operator.catalog.listCallable();
    if (!teams.includes(name))
      throw new DeptError("not_found", `There is no agent or department "${name}".`, suggest(name, teams));
    await work(await linkLocally(invocation, name, as));
  });
}

/** A peer's failure is no fault in the command, so it exits as a failed run does. */
export async function withPeer(command: Command, target: string, flags: PeerFlags, work: Work): Promise<void> {
  try {
    await (target.includes("://")
      ? withRemote(command, target, flags, work)
      : withLocal(command, target.normalize(), flags, work));
  } catch (thrown) {
    const { message, cause, circumstances } = asPeerError(thrown);
    // Whoever calls a local peer is its operator too, and may hear why it cannot work.
    if (cause instanceof DeptError) throw cause.cause instanceof DeptError ? cause.cause : cause;
    if (circumstances.isGone) throw new DeptError("not_found", "The peer has no such task.", "Check its id.");
    const lacksToken = circumstances.status === 401 && flags.tokenEnv === undefined;
    const remedy = lacksToken ? "\nPut the token in a variable, and name that with --token-env <VAR>." : "";
    const error = {
      code: "remote_error",
      message: `The call failed: ${truncate(message, 1000)}${remedy}`,
      problems: [],
    };
    note(`error: ${error.message}`);
    if (getGlobals(command).json) printJson({ error });
    process.exitCode = EXIT.failed;
  }
}
