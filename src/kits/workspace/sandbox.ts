import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { DeptError } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import type { Host } from "../../policy/host.ts";
import { findProgram, SEATBELT, tryCommand } from "../../policy/sandbox/probe.ts";
import { explainMissingGrant, findTerminalGrant } from "./declared.ts";
import type { Mount } from "./view.ts";

// @anthropic-ai/sandbox-runtime (0.0.78) is not used. It starts from the whole file system and hides what is listed,
// where a workspace needs a root that holds only what is listed. It keeps its settings and its proxies once a process,
// while members here have different grants at the same time. And on Linux it needs socat and ripgrep as well.

const USR = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include"];
const ETC = `alternatives ld.so.cache ld.so.conf ld.so.conf.d passwd group nsswitch.conf hosts localtime os-release
  protocols services fonts ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates pki/ca-trust pki/tls/certs`;
const LINUX_SYSTEM = [
  ...USR.flatMap((name) => [`/usr/${name}`, `/usr/local/${name}`]),
  ...ETC.split(/\s+/).map((name) => `/etc/${name}`),
];
const MACOS_SYSTEM = [
  "/bin",
  "/sbin",
  "/usr",
  ...["Library", "Cryptexes", "Volumes/Preboot/Cryptexes"].map((name) => `/System/${name}`),
  ...["Apple", "Developer/CommandLineTools"].map((name) => `/Library/${name}`),
  ...["var/select", "var/db/timezone", "etc/ssl", "etc/hosts"].map((name) => `/private/${name}`),
  ...["bin", "lib", "opt", "Cellar"].map((name) => `/opt/homebrew/${name}`),
];
/** Node gives a child sockets, on which Linux cannot open /dev/stdout. This puts a pipe between, and keeps the status. */
const PIPED = 'exec 4>&1; exit "$({ { "$@" 3>&- 4>&-; echo $? >&3; } | command -p cat >&4; } 3>&1)"';

export interface Confinement {
  mounts: Mount[];
  network: boolean;
  /** The project's folder, which stays hidden even if it lies among the system's files. */
  project: string;
}

/** The folders of the Node that runs Dept. One that has no installation to itself brings only its program. */
function nodePaths(): string[] {
  const prefix = dirname(dirname(process.execPath));
  const isInstalled = existsSync(join(prefix, "include", "node")) && !isInside(prefix, homedir());
  return isInstalled ? ["bin", "lib", "include"].map((name) => join(prefix, name)) : [process.execPath];
}

export function sandboxPath(): string {
  const brew = process.platform === "darwin" ? ["/opt/homebrew/bin"] : [];
  return [...new Set([dirname(process.execPath), ...brew, "/usr/local/bin", "/usr/bin", "/bin"])].join(":");
}

export function bubblewrap({ mounts, network, project }: Confinement): string[] {
  const system = [...new Set([...LINUX_SYSTEM, ...(network ? ["/etc/resolv.conf"] : []), ...nodePaths()])];
  const tops = ["/bin", "/sbin", "/lib", "/lib32", "/lib64"].filter(existsSync);
  const isLink = (path: string): boolean => lstatSync(path).isSymbolicLink();
  const shown = [...system, ...tops.filter((top) => !isLink(top))].filter(existsSync);
  const hidden = [project, homedir()]
    .filter(existsSync)
    .map((folder) => realpathSync.native(folder))
    .filter((folder) => shown.some((path) => path !== folder && isInside(path, folder)));
  return [
    "--unshare-all",
    network ? ["--share-net"] : [],
    ["--hostname", "sandbox"],
    "--die-with-parent",
    ["--cap-drop", "ALL"],
    ["--proc", "/proc"],
    ["--dev", "/dev"],
    mounts.flatMap(({ root, at, isWritable }) => [isWritable ? "--bind" : "--ro-bind", root, at]),
    tops.filter(isLink).flatMap((top) => ["--symlink", readlinkSync(top), top]),
    shown.flatMap((path) => ["--ro-bind", path, path]),
    hidden.flatMap((folder) => ["--tmpfs", folder, "--remount-ro", folder]),
    // When Dept runs as root, so does the command, and root needs no capability to write some of /proc.
    ["/proc", "/dev", "/"].flatMap((path) => ["--remount-ro", path]),
    ["--chdir", mounts[0]?.at ?? "/"],
    "--",
  ].flat();
}

/** Paths go in as parameters, so that none is read as a part of the profile. The last rule that matches counts. */
function seatbelt({ mounts, network, project }: Confinement): string[] {
  const paths: string[] = [];
  const under = (path: string): string => `(subpath (param "P${paths.push(path) - 1}"))`;
  const profile = [
    "(version 1) (deny default) (allow process-exec process-fork sysctl-read file-read-metadata)",
    '(deny sysctl-read (sysctl-name-prefix "kern.proc"))',
    "(allow signal process-info* (target same-sandbox))",
    '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
    `(allow file-read* (literal "/") ${[...MACOS_SYSTEM, ...nodePaths()].map(under).join(" ")})`,
    `(deny file-read-data ${under(realpathSync.native(project))})`,
    '(allow file-read* file-write-data (regex #"^/dev/(null|zero|u?random|fd/[0-9]+)$"))',
    ...mounts.map(
      ({ root, isWritable }) => `(allow file-read-data file-read*${isWritable ? " file-write*" : ""} ${under(root)})`,
    ),
    ...(network
      ? [
          '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))',
          "(allow network-bind network-inbound (local ip)) (allow system-socket)",
          '(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))',
        ]
      : []),
  ];
  return [...paths.flatMap((path, index) => ["-D", `P${index}=${path}`]), "-p", profile.join("\n")];
}

/** The program and the arguments that run `argv` in the sandbox. On Linux it starts in the first mount. */
export function sandboxed(confinement: Confinement, argv: string[]): [string, string[]] {
  if (process.platform === "darwin") return [SEATBELT, [...seatbelt(confinement), ...argv]];
  return ["/bin/sh", ["-c", PIPED, "sh", findProgram("bwrap") ?? "bwrap", ...bubblewrap(confinement), ...argv]];
}

const proven = new WeakSet<Host>();

/** Why this agent can run no command here. A sandbox that has worked is not tried again. */
export async function findTerminalRefusal(host: Host, slug: string): Promise<DeptError | undefined> {
  const grant = findTerminalGrant(host.settings, slug);
  if (!grant) return new DeptError("usage", ...explainMissingGrant(slug));
  if (grant.unsandboxed || proven.has(host)) return undefined;
  const confinement = { mounts: [], network: false, project: host.dir };
  const fault = await tryCommand(() => sandboxed(confinement, ["/bin/sh", "-c", ":"]));
  if (!fault) return void proven.add(host);
  const mend = process.platform === "linux" ? "Install bubblewrap and allow it user namespaces. Or, to" : "To";
  const optOut = `let its commands do all that Dept can, write in dept.yaml: terminals: {${slug}: {unsandboxed: true}}`;
  return new DeptError("usage", `The terminal of ${slug} needs a sandbox, and ${fault}.`, `${mend} ${optOut}`);
}
