import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { setUp, writeFiles } from "../rig/project.ts";
import { until } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";
import { HOOK_SECRET, serveHooks } from "../rig/webhooks.ts";
import { startGitea, USER } from "./gitea.ts";
import { freePort } from "./servers.ts";

const ISSUES = 250;
const MANIFEST = "agents/gitea/agent.yaml";
const SHOP = { owner: USER, repo: "shop" };

let gitea: Awaited<ReturnType<typeof startGitea>>;
beforeAll(async () => {
  gitea = await startGitea();
  return gitea.stop;
});

/** The model is scripted. It reads to the end of the list, and comments on the oldest issue with the count of titles. */
function createTriager() {
  let list = "";
  return ({ results }) => {
    const [result] = results.slice(-1);
    if (!result) return call("issueListIssues", SHOP);
    if (result.includes('"issue_url"')) return "Commented.";
    list += result.replace(/\n\[(Cut here|The result ends here).*$/, "");
    const [, id, offset] = /Call read_tool_result with id "(\w+)" and offset (\d+)/.exec(result) ?? [];
    if (id) return call("read_tool_result", { id, offset: Number(offset) });
    const issues = JSON.parse(list);
    const body = `${new Set(issues.map(({ title }) => title)).size} issues are open.`;
    return call("issueCreateComment", { ...SHOP, index: issues.at(-1).number, body });
  };
}

test("with no code, an agent made of Gitea's own description signs in, lists 250 issues, and comments once after an approval", async () => {
  await gitea.api("POST", "/user/repos", { name: SHOP.repo, private: true });
  const issues = `/repos/${USER}/${SHOP.repo}/issues`;
  for (let number = 1; number <= ISSUES; number++) await gitea.api("POST", issues, { title: `Issue ${number}` });
  const listComments = () => gitea.api("GET", `${issues}/comments`);
  const redirect = `http://127.0.0.1:${await freePort()}/callback`;
  const app = await gitea.api("POST", "/user/applications/oauth2", {
    name: "Dept",
    redirect_uris: [redirect],
    confidential_client: true,
  });
  const rig = await setUp({
    replies: { gitea: createTriager() },
    project: { network: { allow_private: [gitea.host] } },
  });
  rmSync(join(rig.dir, "agents"), { recursive: true });

  const choice = ["--as", "gitea", "--only", "issueListIssues,issueCreateComment", "--issuer", gitea.url, "--yes"];
  const added = await rig.cli("add", `${gitea.url}/swagger.v1.json`, ...choice);
  expect(added.code, added.stderr).toBe(0);
  // The scripted model knows an agent by its prompt.
  const manifest = readFileSync(join(rig.dir, MANIFEST), "utf8").replace("You use the API", "You are gitea. $&");
  writeFiles(rig.dir, {
    [MANIFEST]: manifest,
    ".env": `OPENAPI_GITEA_CLIENT_ID=${app.client_id}\nOPENAPI_GITEA_CLIENT_SECRET=${app.client_secret}\n`,
  });
  const checked = await rig.cli("check", "gitea");
  expect(checked.code, checked.stderr).toBe(0);

  const started = await rig.cli("run", "gitea", "Count the open issues, and say so on the oldest.", "--json");
  expect(started.json, started.stderr).toMatchObject({ status: "waiting", pending: [{ kind: "sign_in" }] });

  const connecting = rig.start("connect", "gitea", started.json.pending[0].sign_in.slot, "--redirect-uri", redirect);
  const [link] = await until(
    () => /http\S+authorize\S+/.exec(connecting.output.stdout + connecting.output.stderr) ?? connecting.child.exitCode,
  );
  await gitea.grantAccess(link);
  const connected = await connecting.done;
  expect(connected.code, connected.stderr).toBe(0);

  const { pending } = (await rig.cli("show", started.json.run_id, "--json")).json;
  const request = {
    method: "POST",
    url: `${gitea.url}/api/v1${issues}/1/comments`,
    body: '{"body":"250 issues are open."}',
  };
  expect(pending).toMatchObject([{ kind: "approval", request }]);
  expect(await listComments()).toEqual([]);

  const approved = await rig.cli("approve", pending[0].id, "--json");
  expect(approved.json, approved.stderr).toMatchObject({ status: "completed", degraded: false, output: "Commented." });
  expect((await rig.cli("approve", pending[0].id)).code).not.toBe(0);
  expect(await listComments()).toMatchObject([{ body: "250 issues are open.", user: { login: USER } }]);
  // Gitea's tokens are JWTs, which all start so.
  const seen = (await contentsOf(rig)) + JSON.stringify(rig.model.requests);
  for (const secret of [app.client_secret, "eyJhbGciOi"]) expect(seen).not.toContain(secret);
});

test("Gitea's webhooks start a team for an issue and for a comment, and not for the team's own replies", async () => {
  const repo = `/repos/${USER}/desk`;
  await gitea.api("POST", "/user/repos", { name: "desk", private: true });
  let replies = 0;
  const comment = {
    name: "comment",
    input_schema: { type: "object", properties: { body: { type: "string" } }, required: ["body"] },
    action: { type: "http", method: "POST", url: `${gitea.url}/api/v1${repo}/issues/1/comments`, auth_ref: "gitea" },
    approval: "none",
  };
  const slot = { ref: "gitea", env: "GITEA_TOKEN", allowed_hosts: [gitea.host] };
  // The trigger has no `when`, and the team and the customer are one account, so only the text tells them apart.
  const { server, listRuns } = await serveHooks(
    { issues: {} },
    {
      env: { GITEA_TOKEN: gitea.token },
      project: { network: { allow_private: [gitea.host] } },
      agents: { desk: { tools: [comment], credential_slots: [slot] } },
      // The model is scripted.
      replies: {
        desk: [() => call("comment", { body: `We are **looking** into it.\n\nReply ${++replies}.` }), "Replied."],
      },
    },
  );
  for (const secret of [HOOK_SECRET, "dummy-wrong-secret"]) {
    const config = { url: `${server.url}/hooks/issues`, content_type: "json", secret };
    await gitea.api("POST", `${repo}/hooks`, {
      type: "gitea",
      config,
      events: ["issues", "issue_comment"],
      active: true,
    });
  }
  const listAnswers = async (count) => {
    const read = () => server.logs.flatMap(({ path, status }) => (path === "/hooks/issues" ? status : []));
    await until(() => read().length >= count);
    return read().sort();
  };

  await gitea.api("POST", `${repo}/issues`, { title: "Grüße: <the parcel> is late", body: "I ordered it a week ago." });
  expect(await listAnswers(4)).toEqual([200, 202, 401, 401]);
  await gitea.api("POST", `${repo}/issues/1/comments`, { body: "> Reply 1.\n\nthanks" });
  expect(await listAnswers(8)).toEqual([200, 200, 202, 202, 401, 401, 401, 401]);
  const comments = await gitea.api("GET", `${repo}/issues/1/comments`);
  expect(comments.map(({ body }) => body.split("\n").at(-1))).toEqual(["Reply 1.", "thanks", "Reply 2."]);
  expect(await listRuns()).toHaveLength(2);
});
