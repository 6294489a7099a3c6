import { DeptError, refuse } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import { type CredentialSlot, envName } from "../../definitions/schemas/common.ts";
import type { Variables } from "../../definitions/schemas/programs.ts";
import { isSecretName } from "../../net/secret-variables.ts";
import {
  asText,
  buildManifest,
  type Candidate,
  describeUnusedKeys,
  type Offer,
  type ServerDeclaration,
  type Skipped,
  toSlug,
} from "./candidate.ts";
import { BLANK, HAS_VARIABLE, isKey, needsSlot, UUID } from "./server-keys.ts";

type Fields = Record<string, unknown>;

const MAX_SERVERS = 200;
const URL_KEYS = ["url", "serverUrl", "httpUrl"];
const CARRIED = [
  "command",
  "args",
  "env",
  "environment",
  "headers",
  "type",
  "transport",
  "description",
  "oauth",
  "disabled",
  "enabled",
  ...URL_KEYS,
];
const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)\}|\{env:([A-Za-z_]\w*)\}/g;
const EDITOR_FOLDER = /\$\{workspace(Folder|Root)\}/g;

const isServer = (entry: unknown): entry is Fields =>
  isRecord(entry) && ["command", ...URL_KEYS].some((key) => key in entry);

/** By name, in the shapes of Claude, Cursor, Gemini CLI, Windsurf, VS Code, Zed and OpenCode. */
export function findServerEntries(document: unknown): [string, unknown][] | undefined {
  if (!isRecord(document) || "system_prompt" in document) return undefined;
  const { mcpServers, servers, context_servers, mcp } = document;
  const named = [mcpServers, servers, context_servers, isRecord(mcp) ? (mcp.servers ?? mcp) : undefined].find(
    (all) => isRecord(all) && (all === mcpServers || Object.values(all).some(isServer)),
  );
  const entries = Object.entries(named ?? document);
  return named || (entries.length > 0 && entries.every(([, entry]) => isServer(entry))) ? entries : undefined;
}

/** A server and what its agent needs. Nothing that may be a key is in it, since both files are committed. */
class Conversion {
  readonly slots: CredentialSlot[] = [];
  readonly warnings: string[] = [];
  readonly leftOut: string[] = [];

  /** The slot names no variable: a stranger's JSON has no say over which of the operator's keys it gets. */
  #addSlot(name: string, value: string, sending: Omit<CredentialSlot, "ref"> = {}): string {
    const stem = name.replaceAll(/[^\w-]+/g, "_").replace(/^[_-]+/, "") || "key";
    const ref = this.slots.some((slot) => slot.ref === stem) ? `${stem}_${this.slots.length}` : stem;
    this.slots.push({ ref, ...sending });
    if (value && !BLANK.test(value)) this.leftOut.push(`The value of ${name}: a key is never written into a file.`);
    return ref;
  }

  #readEnv(written: Fields): Variables | undefined {
    const entries = Object.entries(written).map(([name, given]): [string, Variables[string]] => {
      if (!envName.safeParse(name).success) refuse("One of its variables has no valid name.", "Correct it in `env`.");
      const value = (isRecord(given) ? JSON.stringify(given) : String(given ?? "")).replace(EDITOR_FOLDER, ".");
      const rest = value.replace(VARIABLE, "");
      if (rest !== value && !HAS_VARIABLE.test(rest) && !isKey("", rest)) {
        return [name, value.replace(VARIABLE, (_, one, other) => `\${${one ?? other}}`)];
      }
      return [name, needsSlot(name, value) ? { slot: this.#addSlot(name, value) } : value];
    });
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }

  readProgram(entry: Fields): ServerDeclaration {
    const {
      command: given,
      args: more = [],
      env,
      environment,
    } = isRecord(entry.command) ? ({ ...entry.command, command: entry.command.path } as Fields) : entry;
    // Some editors take a whole command line as the command.
    const isLine = typeof given === "string" && /^[\w.-]+ [^"'|&;]+$/.test(given);
    const words = [isLine ? given.split(/ +/) : given, more].flat();
    if (!words.every((word) => ["string", "number"].includes(typeof word)) || !words[0]) {
      refuse("Its command and args are not text.", "Give the program in `command`, and a list in `args`.");
    }
    const variables: Fields = { ...Object(env ?? environment) };
    const line = words.map((word) => String(word).replace(EDITOR_FOLDER, "."));
    const [command = "", ...args] = line.map((word, at) => {
      const before = line[at - 1] ?? "";
      // A container is given the variable of the same name, which can be a slot.
      const [, name, value] =
        (/^(-e|--env)$/.test(before) && /\b(docker|podman)/.test(line[0] ?? "") && /^(\w+)=(.*)$/s.exec(word)) || [];
      if (name) variables[name] = value;
      else this.#checkArgument(word, before, at);
      return name ?? word;
    });
    return { command: command.trim(), args: args.length > 0 ? args : undefined, env: this.#readEnv(variables) };
  }

  #checkArgument(word: string, before: string, at: number): void {
    const [, flag = /^-[\w-]+$/.test(before) && !word.startsWith("-") ? before : "", value = word] =
      /^([\w-]+)[=:] ?(?!\/\/)(.*)$/s.exec(word) ?? [];
    // Such a program as mcp-remote fills in its own variables.
    const fixed = value.replace(VARIABLE, "").replace(/^(bearer|basic) *$/i, "");
    if (fixed && (isKey(flag, fixed) || (isSecretName(flag) && BLANK.test(fixed)))) {
      const remedy = "Give it in `env`, as the server's README says. If it is none, declare the server in dept.yaml.";
      refuse(`Its argument ${at} seems to be a key, and dept.yaml must not hold one.`, remedy);
    }
    if (BLANK.test(word) || HAS_VARIABLE.test(word) || /path\/to\/|\/username\//i.test(word)) {
      this.warnings.push(`Its argument ${word} is passed as it stands. If it is a blank, fill it in, in dept.yaml.`);
    }
  }

  readHosted(entry: Fields, slug: string, signsIn: boolean): ServerDeclaration {
    const written = URL_KEYS.map((key) => asText(entry[key])).find(Boolean) ?? "";
    const url = URL.parse(written);
    if (
      !url ||
      url.username ||
      url.password ||
      BLANK.test(written.replace(/\?.*/s, "")) ||
      HAS_VARIABLE.test(written.replace(/\?.*/s, ""))
    ) {
      refuse(
        "Its URL is not plain: it has a blank, a variable or a password.",
        "Write the whole URL, with any key in `headers`.",
      );
    }
    if (isKey("", url.pathname) || UUID.test(url.pathname)) {
      refuse(
        "Its URL seems to hold a key, and dept.yaml must not hold one.",
        "Use the service's URL that takes a key in a header, or OAuth.",
      );
    }
    const allowed_hosts = [url.host];
    if (signsIn || entry.oauth) this.slots.push({ ref: "oauth", allowed_hosts, oauth: true });
    for (const [name, value] of [...url.searchParams].filter(([name, value]) => needsSlot(name, value))) {
      if (this.slots.length > 0) refuse(`Its URL's ${name} would be a second key.`, "Give that one in `headers`.");
      this.#addSlot(name, value, { allowed_hosts, auth_scheme: "query", param_name: name });
      url.searchParams.delete(name);
    }
    const headers = Object.entries(Object(entry.headers) as Fields).flatMap(([name, given]) => {
      const value = String(given);
      if (!needsSlot(name, value)) return [[name, value]];
      // A server takes one slot, so a further key is a variable that is named after the server.
      if (this.slots.length > 0) {
        const variable = `MCP_${slug}_${name}`.replaceAll(/\W+/g, "_").toUpperCase();
        this.warnings.push(`Put the whole value of its ${name} header in .env, as ${variable}.`);
        return [[name, `\${${variable}}`]];
      }
      if (!/^authorization$/i.test(name))
        this.#addSlot(name, value, { allowed_hosts, auth_scheme: "header", header_name: name });
      else if (/^bearer /i.test(value)) this.#addSlot("token", value, { allowed_hosts });
      else this.#addSlot(name, value, { allowed_hosts, auth_scheme: "raw" });
      return [];
    });
    if (isRecord(entry.oauth)) this.leftOut.push(...describeUnusedKeys("Its oauth's", Object.keys(entry.oauth)));
    if (this.slots.length === 0)
      this.warnings.push("It is given no key. If you must sign in to it, add it with --auth oauth.");
    url.hash = "";
    return { url: url.href, headers: headers.length > 0 ? Object.fromEntries(headers) : undefined };
  }
}

/** The server has the slug of the agent that is made to use it. */
export function fromMcpServer(entry: unknown, slug: string, path: string, signsIn = false): Candidate {
  if (!isServer(entry)) refuse("It has no command and no url.", "Give it one of them.");
  if (entry.disabled === true || entry.enabled === false) refuse("It is disabled.", "Enable it, and add it again.");
  if ([entry.type, entry.transport].includes("sse")) {
    refuse(
      "It uses the old SSE transport, which Dept does not speak.",
      "Use its Streamable HTTP URL, which often ends in /mcp.",
    );
  }
  const conversion = new Conversion();
  const server = entry.command ? conversion.readProgram(entry) : conversion.readHosted(entry, slug, signsIn);
  const { slots, warnings, leftOut } = conversion;
  const auth_ref = server.url && slots[0]?.ref;
  const definition = {
    description: asText(entry.description) ?? `Uses the tools of the MCP server ${slug}.`,
    system_prompt:
      "You do what is asked with your tools.\nReport only what they answered, and say so when a call fails.\n",
    mcp_servers: [auth_ref ? { name: slug, auth_ref } : slug],
    credential_slots: slots.length > 0 ? slots : undefined,
  };
  const original = JSON.stringify(server);
  const others = Object.keys(entry).filter((key) => !CARRIED.includes(key));
  return {
    slug,
    path,
    format: "mcp",
    original,
    server: JSON.parse(original),
    warnings,
    leftOut: [...leftOut, ...describeUnusedKeys("Its", others)],
    ...buildManifest(definition),
  };
}

/** An agent for each server. `file` is the path of the JSON within its source. */
export function offerServers(entries: [string, unknown][], file: string): { offers: Offer[]; skipped: Skipped[] } {
  if (entries.length > MAX_SERVERS)
    throw new DeptError("too_large", `It has more than ${MAX_SERVERS} servers.`, "Add fewer.");
  const found = { offers: [] as Offer[], skipped: [] as Skipped[] };
  for (const [name, entry] of entries) {
    // A tool is called <server>__<tool>.
    const stem = toSlug(name.replaceAll(/_{2,}/g, "_"), "server");
    const slug = found.offers.some((offer) => offer.slug === stem)
      ? `${stem.slice(0, 58)}-${found.offers.length + 1}`
      : stem;
    const path = `${file}#${slug}`;
    try {
      const { server } = fromMcpServer(entry, slug, path);
      const as: Offer["as"] = (local, choice) => fromMcpServer(entry, local, path, choice?.auth?.includes("oauth"));
      found.offers.push({ slug, path, description: server?.url ?? server?.command, as });
    } catch (error) {
      if (!(error instanceof DeptError)) throw error;
      found.skipped.push({ slug, path, reason: error.message });
    }
  }
  return found;
}
