import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeFiles } from "../rig/project.ts";
import { run } from "./python.ts";
import { freePort, installFromConda, startProgram } from "./servers.ts";

export const USER = "maintainer";
const PASSWORD = "dummy-gitea-password";

// Offline, with no update check, it dials nothing.
const writeSettings = (port) => `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
INVALIDATE_REFRESH_TOKENS = true
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Error
`;

/** Does in Gitea's pages what a person does: signs in, and grants the application that `url` names. */
async function grantAccess(origin, url) {
  const cookies = new Map();
  const visit = async (target, form) => {
    const cookie = [...cookies].map((pair) => pair.join("=")).join("; ");
    const sent = form && { method: "POST", body: new URLSearchParams(form) };
    const response = await fetch(new URL(target, origin), { headers: { cookie }, redirect: "manual", ...sent });
    for (const line of response.headers.getSetCookie()) cookies.set(...line.split(";")[0].split("=", 2));
    return { location: response.headers.get("location"), page: await response.text() };
  };
  const readFields = ({ page }) =>
    Object.fromEntries(
      [...page.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)"/g)].map(([, name, value]) => [
        name,
        value.replaceAll("&#43;", "+"),
      ]),
    );
  await visit("/user/login", { ...readFields(await visit("/user/login")), user_name: USER, password: PASSWORD });
  const consent = await visit(url);
  const { location } = consent.location
    ? consent
    : await visit("/login/oauth/grant", { ...readFields(consent), granted: "true" });
  if (!location?.startsWith("http://127.0.0.1:"))
    throw new Error(`Gitea sent the person to ${location}:\n${consent.page}`);
  await (await fetch(location)).text();
}

/** A real Gitea on loopback, with one user. `api` calls it as that user. */
export async function startGitea() {
  const bin = await installFromConda("gitea", "1.25", "*");
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const dir = mkdtempSync(join(tmpdir(), "dept-gitea-"));
  writeFiles(dir, { "custom/conf/app.ini": writeSettings(port) });
  const env = { PATH: `${bin}:${process.env.PATH}`, HOME: dir, GITEA_WORK_DIR: dir };
  const gitea = async (...args) => (await run(join(bin, "gitea"), args, env)).stdout;
  await gitea("migrate");
  const account = ["--username", USER, "--password", PASSWORD, "--email", `${USER}@example.com`];
  const created = await gitea(
    "admin",
    "user",
    "create",
    ...account,
    "--admin",
    "--access-token",
    "--access-token-scopes",
    "all",
  );
  const [token] = /\b[0-9a-f]{40}\b/.exec(created);
  const stopProgram = await startProgram(join(bin, "gitea"), ["web"], `${url}/api/healthz`, { env });
  const stop = () => stopProgram().then(() => rmSync(dir, { recursive: true, force: true }));

  async function api(method, path, body) {
    const headers = { authorization: `token ${token}`, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${text}`);
    return text && JSON.parse(text);
  }
  return { url, host: `127.0.0.1:${port}`, token, api, stop, grantAccess: (link) => grantAccess(url, link) };
}
