import { devNull } from "node:os";
import { refuse } from "../../base/errors.ts";
import { BASE_VARIABLES } from "../../definitions/compile/programs.ts";
import { startProgram } from "../programs.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
const DEFAULT_MAX_BYTES = 4 * 1024 * 1024;

/** Given through the environment, these win over every config file. */
const SETTINGS = {
  "core.hooksPath": devNull,
  "core.fsmonitor": "false",
  "core.attributesFile": devNull,
  "core.excludesFile": devNull,
  "core.alternateRefsCommand": "true",
  "core.askPass": "",
  "core.quotePath": "false",
  "core.fsync": "objects,reference",
  "credential.helper": "",
  "commit.gpgSign": "false",
  "log.showSignature": "false",
  "http.followRedirects": "false",
  "submodule.recurse": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
};

/** Where the machine keeps its certificates. None can start a program. */
const NETWORK_VARIABLES = ["GIT_SSL_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR"];

export interface GitOptions {
  cwd: string;
  /** Beside the base environment. `GIT_ALLOW_PROTOCOL` is `file:https` unless it is set here. */
  env?: Record<string, string>;
  /** More settings. They are in no file and no argument, so one may hold a key. */
  config?: Record<string, string>;
  input?: string;
  /** Of the input and the standard output. With latin1, a file's name that is not UTF-8 goes round whole. */
  encoding?: "utf8" | "latin1";
  signal: AbortSignal;
  /** Default 120 s. */
  timeoutMs?: number;
  /** For each of the two outputs. Default 4 MiB. */
  maxBytes?: number;
}

export interface GitResult {
  ok: boolean;
  /** Null when it was ended: for its time, which `stderr` then says, or for its output. */
  code: number | null;
  stdout: string;
  stderr: string;
  /** It was ended for writing more than `maxBytes`. */
  isCut: boolean;
}

function buildGitEnvironment({ env, config }: GitOptions): Record<string, string> {
  const settings = Object.entries({ ...SETTINGS, ...config });
  const inherited = Object.entries(process.env).filter(
    ([name]) => BASE_VARIABLES.includes(name) || NETWORK_VARIABLES.includes(name),
  );
  return Object.fromEntries([
    ...inherited,
    ...Object.entries({
      // Without a home, curl finds no .netrc, and so none of the operator's own keys.
      HOME: devNull,
      LC_ALL: "C",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CONFIG_GLOBAL: devNull,
      GIT_ATTR_NOSYSTEM: "1",
      GIT_TEMPLATE_DIR: "",
      GIT_ALLOW_PROTOCOL: "file:https",
      GIT_TERMINAL_PROMPT: "0",
      GIT_EDITOR: "false",
      GIT_LITERAL_PATHSPECS: "1",
      GIT_NO_REPLACE_OBJECTS: "1",
      GIT_CONFIG_COUNT: String(settings.length),
      ...env,
    }),
    ...settings.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ]);
}

/** Git does not always say that it was the proxy that failed. */
function nameProxy(stderr: string, { config }: GitOptions): string {
  const proxy = URL.parse(config?.["http.proxy"] ?? "");
  if (!proxy) return stderr;
  return stderr.replace(
    /unable to access '[^']*'/,
    (start) => `${start} through the proxy ${proxy.host} (NO_PROXY exempts a host)`,
  );
}

/**
 * Runs git with no hook, pager, prompt or `ext::` transport, and without the user's or the machine's config. Filters and
 * diff drivers can be defined only in a config, and a clone brings none, so use it on a git directory that Dept made.
 * A failure is a value. It throws the signal's reason, and a DeptError when there is no git.
 */
export async function runGit(args: string[], options: GitOptions): Promise<GitResult> {
  const { cwd, input = "", encoding = "utf8", signal } = options;
  const { timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes = DEFAULT_MAX_BYTES } = options;
  signal.throwIfAborted();
  const env = buildGitEnvironment(options);
  const { child, ended, kill } = startProgram("git", ["--no-pager", ...args], { cwd, env });
  let isCut = false;
  let isLate = false;
  const [readOut, readErr] = [child.stdout, child.stderr].map((stream) => {
    const chunks: Buffer[] = [];
    let size = 0;
    stream.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= maxBytes) return;
      isCut = true;
      kill();
    });
    return () => Buffer.concat(chunks).subarray(0, maxBytes);
  }) as [() => Buffer, () => Buffer];
  const timer = setTimeout(() => {
    isLate = true;
    kill();
  }, timeoutMs);
  signal.addEventListener("abort", kill);
  child.stdin.end(input, encoding);
  const { code } = await ended;
  clearTimeout(timer);
  signal.removeEventListener("abort", kill);
  signal.throwIfAborted();
  if (code === 127) refuse("The program git was not found.", "Install Git, and put it on PATH.");
  const said = isLate ? `git did not finish in ${timeoutMs / 1000} s.` : readErr().toString().trim();
  const stderr = nameProxy(said, options);
  return { ok: code === 0 && !isCut, code: isCut ? null : code, stdout: readOut().toString(encoding), stderr, isCut };
}
