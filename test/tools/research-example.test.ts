import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../rig/cli.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { startTools } from "../rig/tool-server.ts";

function copyOfExample() {
  const dir = makeFolder();
  cpSync("examples/research", dir, { recursive: true, filter: (path) => !/\.(dept|env)$/.test(path) });
  return dir;
}

/** Runs an agent with the example's scripted replies, and gives its tools' results by name. */
async function resultsOf(dir, name, env) {
  const run = await runCli(dir, ["run", name, "On stoneware", "--model", "scripted/demo", "--json"], { env });
  expect(run.json).toMatchObject({ status: "completed", degraded: false, scripted: true });
  const { events } = (await runCli(dir, ["show", run.json.run_id, "--events", "--json"])).json;
  return Object.fromEntries(
    events.filter(({ type }) => type === "tool.ended").map((end) => [end.tool, end.result.text]),
  );
}

test("the example has no problems, and its librarian cites the handbook", async () => {
  const dir = copyOfExample();
  const env = { OPENAI_API_KEY: "only for the check", BRAVE_API_KEY: "only for the check" };
  const [check, results] = await Promise.all([runCli(dir, ["check", "--json"], { env }), resultsOf(dir, "librarian")]);
  expect(check.json).toMatchObject({ problems: [], teams: [{ advice: [] }, { advice: [] }] });
  expect(results.search_knowledge).toMatch(/^\[kiln.md, "The kiln > Glaze firing", lines 9-12/);
});

test("its researcher searches with the key, and reads the page without it", async () => {
  const web = await startTools({
    res: () => ({ web: { results: [{ title: "Stoneware" }] } }),
    wiki: (_, response) => void response.writeHead(200, { "content-type": "text/html" }).end("<h1>Stoneware</h1>"),
  });
  const dir = copyOfExample();
  writeFiles(dir, { "dept.yaml": { network: { allow_private: [web.host] } } });
  for (const file of ["agents/researcher/agent.yaml", "scripted/demo.yaml"]) {
    const onLoopback = readFileSync(join(dir, file), "utf8")
      .replace(/https:\/\/[\w.]+/g, web.url)
      .replace(/allowed_hosts: (public|\[.*\])/g, `allowed_hosts: ["${web.host}"]`);
    writeFileSync(join(dir, file), onLoopback);
  }
  expect(await resultsOf(dir, "researcher", { BRAVE_API_KEY: "dummy-key" })).toEqual({
    load_skill: expect.stringContaining("references/kinds.md"),
    web_search: expect.stringContaining('"title":"Stoneware"'),
    web_fetch: expect.stringContaining("# Stoneware"),
  });
  expect(web.requests.map(({ url, headers }) => [url, headers["x-subscription-token"]])).toEqual([
    ["/res/v1/web/search?q=what%20is%20stoneware&count=5", "dummy-key"],
    ["/wiki/Stoneware", undefined],
  ]);
});
