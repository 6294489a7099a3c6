import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { PHOTO } from "../rig/files.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, pipeline, setUp, writeFiles } from "../rig/project.ts";
import { filesOf, read, resultsOf, scripted, sh, solo, soloRig, WRITER, write } from "../tools/workspace-rig.ts";

const BUILDER = { ...WRITER, terminal: {} };
const granted = (grant = {}, more = {}) => ({ ...more, project: { terminals: { solo: grant }, ...more.project } });
const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const until = (check) => vi.waitFor(() => expect(check()).toBe(true), { timeout: 20_000 });

/** A command that holds a lock for as long as it lives, from a session of its own. */
const LINGER =
  "setsid flock lock sh -c 'touch held; sleep 600' >/dev/null 2>&1 & until [ -e held ]; do sleep 0.02; done";
const isHeld = (rig) => fs.existsSync(join(rig.dir, ".dept/workspaces")) && fs.existsSync(join(filesOf(rig), "held"));
const isFree = (rig) => spawnSync("flock", ["-n", join(filesOf(rig), "lock"), "true"]).status === 0;

beforeAll(() => {
  if (spawnSync("bwrap", ["--version"]).status !== 0) throw new Error("These tests need Linux with bubblewrap.");
});

test("a command works on the workspace with Node, and gives its status and both streams in order", async () => {
  const { results } = await solo(
    BUILDER,
    [
      write("package.json", JSON.stringify({ scripts: { test: `node -e "fs.writeFileSync('out', 'made')"` } })),
      sh("npm test --silent"),
      read("out"),
      sh("echo a; echo b >/dev/stderr; echo c >/dev/stdout; cat; exit 3"),
      sh("mkfifo pipe"),
      read("pipe"),
      call("search_files", { text: "nowhere" }),
      sh("--version"),
    ],
    granted(),
  );
  expect(results.slice(1)).toEqual([
    "Exit code 0.",
    "made",
    "Exit code 3.\na\nb\nc",
    "Exit code 0.",
    ...matching(/not an ordinary/, /No match/, /127/),
  ]);
});

test("a command sees its shared folders and attachments, and no other file, process, socket or variable", async () => {
  const home = makeFolder({ "private.txt": "PRIVATE" });
  vi.stubEnv("HOME", home);
  vi.stubEnv("OPERATORS_OWN", "PRIVATE");
  onTestFinished(() => vi.unstubAllEnvs());
  const socket = join(home, "socket");
  const server = createServer((peer) => peer.end("PRIVATE")).listen(socket);
  onTestFinished(() => server.close());
  const tries = () => [
    ...[join(home, "private.txt"), join(rig.dir, ".env"), join(filesOf(rig, "first"), "mine"), "../own"].map((path) =>
      sh(`ls '${path}'`),
    ),
    sh(`kill -0 ${process.pid}`),
    sh(`node -e 'net.connect("${socket}").pipe(process.stdout)'`),
    sh(`node -e 'fetch("${rig.tools.url}/ping")'`),
    sh("touch /shared/book/new"),
    sh("ln /shared/book/a.md linked"),
    sh("touch $ATTACHMENTS/new"),
    sh("env; ls -A ~ /tmp; cat $SHARED/book/a.md && wc -c $ATTACHMENTS/* && echo New > /shared/out/c.md"),
  ];
  const rig = await setUp({
    team: pipeline(["first", "solo"]),
    agents: {
      first: WRITER,
      solo: { workspace: { access: "write", shared: ["book", "out"] }, terminal: {}, file_parts: [] },
    },
    replies: { first: scripted(write("mine", "PRIVATE")), solo: [() => ({ calls: tries() }), "Done"] },
    files: { ".env": "KEY=PRIVATE", "book/a.md": "Rules", "out/b.md": "" },
    project: {
      terminals: { solo: {} },
      shared_folders: { book: { path: "book" }, out: { path: "out", access: "write" } },
    },
  });
  await rig.run("Go", { files: [PHOTO] });
  const results = resultsOf(rig);
  for (const result of results.slice(0, -1)) expect(result).toMatch(/^Exit code [12]\./);
  expect(results.at(-1)).toMatch(/^Exit code 0[\s\S]*Rules8 \/attachments\/photo.png$/);
  expect(results.join()).not.toContain("PRIVATE");
  expect(rig.tools.requests).toEqual([]);
  expect(fs.readFileSync(join(rig.dir, "out/c.md"), "utf8")).toBe("New\n");
});

test("while a command swaps a folder for a link, the tools of another task stay inside", async () => {
  const outside = makeFolder({ file: "PRIVATE" });
  const swap = `fs.mkdirSync("a"); fs.writeFileSync("a/file", "mine"); fs.symlinkSync("${outside}", "b");
    const move = (from, to) => { try { fs.renameSync(from, to) } catch { fs.rmSync(to, { recursive: true, force: true }) } };
    while (!fs.existsSync("stop")) try { move("a", "d"); move("d", "a"); move("b", "d"); move("d", "b") } catch {}`;
  const racing = async () => {
    await until(() => fs.readdirSync(filesOf(rig)).length > 0);
    const tries = Array.from({ length: 300 }, (_, index) => (index % 6 ? read("d/file") : write("d/new", "x")));
    return { calls: [...tries, write("stop", "")] };
  };
  const rig = await setUp({
    team: { ...pipeline(["boss", "solo"]), topology: { pattern: "hub-orchestrator", hub: "boss" } },
    agents: { solo: BUILDER },
    replies: {
      boss: scripted(...["swap", "race"].map((goal) => call("delegate", { agent: "solo", goal }))),
      solo: [({ brief }) => (brief === "swap" ? sh(`node -e '${swap}'`) : racing()), "Done"],
    },
    ...granted(),
  });
  expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
  expect(rig.model.requests.flatMap(({ results }) => results).join()).not.toContain("PRIVATE");
  expect(fs.readdirSync(outside)).toEqual(["file"]);
});

test("with the network, a command waits for a person, and a granted secret is masked", async () => {
  const grant = { network: true, env: { TOKEN: { from: "OPS_TOKEN" } } };
  const ping = (_files, { tools }) => [sh(`echo $TOKEN; node -e 'fetch("${tools.url}/ping/" + process.env.TOKEN)'`)];
  const rig = await soloRig({ terminal: {} }, ping, granted(grant, { env: { OPS_TOKEN: "token-0123456789" } }));
  const { dept, run, result } = await rig.run();
  expect([result.pending[0].kind, rig.tools.requests]).toEqual(["approval", []]);
  await dept.approve(result.pending[0].id);
  await run.result();
  expect(resultsOf(rig)).toEqual(["Exit code 0.\n[secret]"]);
  expect(rig.tools.requests.map(({ path }) => path)).toEqual(["/ping/token-0123456789"]);
});

test("SV7: a command that has the network is told of the proxy, but not of its password", async () => {
  const env = { HTTPS_PROXY: "http://ann:dummy-pass-1@127.0.0.1:1" };
  const rig = await soloRig({ terminal: {} }, [sh("echo $https_proxy")], granted({ network: true }, { env }));
  const { dept, run, result } = await rig.run();
  await dept.approve(result.pending[0].id);
  await run.result();
  expect(resultsOf(rig)).toEqual(["Exit code 0.\nhttp://127.0.0.1:1"]);
});

test("time, output and size are limited", async () => {
  const slow = await solo({ ...WRITER, terminal: { timeout_secs: 1 } }, [sh("sleep 600")], granted());
  expect(slow.results).toEqual(matching(/^Stopped.*timeout_secs/));
  const agent = { workspace: { access: "write", max_size_mb: 1 }, terminal: {} };
  const calls = [sh("seq 100000"), sh("yes"), sh("head -c 2000000 /dev/zero > /tmp/big; sleep 600"), sh("rm /tmp/big")];
  const { results } = await solo(agent, calls, granted());
  expect(results).toEqual(
    matching(
      /^Exit code 0.\n1\n[\s\S]*left out[\s\S]*\n100000$/,
      /^Stopped.*16 MiB/,
      /^Stopped.*max_size_mb/,
      /code 0/,
    ),
  );
  expect(Math.max(...results.map(({ length }) => length))).toBeLessThan(32_200);
});

test("memory and processes are limited for a command as a whole, and /dev is no way round", async () => {
  const hold = `node -e 'kept = Buffer.alloc(50e6, 1); setTimeout(() => {}, 600e3)'`;
  const calls = [
    sh("for n in $(seq 30); do (sleep 600 &); done; sleep 600"),
    sh(`${hold} & ${hold}`),
    sh("echo kept > /dev/shm/a && cat /tmp/a && touch /dev/b"),
  ];
  const { results } = await solo(BUILDER, calls, granted({ max_processes: 20, max_memory_mb: 80 }));
  expect(results).toEqual(matching(/^Stopped.*max_processes/, /^Stopped.*max_memory_mb/, /kept\n.*Read-only/));
});

test("nothing outlives a command, or a cancel", async () => {
  const { rig } = await solo(BUILDER, [sh(LINGER)], granted());
  await until(() => isHeld(rig) && isFree(rig));
  const other = await soloRig(BUILDER, [sh(`${LINGER}; sleep 600`)], granted());
  const dept = await other.open();
  const run = await dept.run("solo", "Go");
  await until(() => isHeld(other));
  expect(isFree(other)).toBe(false);
  await dept.cancel(run.id);
  expect((await run.result()).status).toBe("canceled");
  await until(() => isFree(other));
});

test("kill -9 ends a command, which then waits for a person and is not run again", async () => {
  const rig = await soloRig(BUILDER, [sh(`echo once >> log; ${LINGER}; sleep 600`)], granted());
  const started = rig.start("run", "solo", "Go");
  await until(() => isHeld(rig));
  await started.kill();
  await until(() => isFree(rig));
  const [{ run_id }] = (await rig.cli("runs", "--json")).json.runs;
  const { pending } = await (await (await rig.open()).resume(run_id)).result();
  expect(pending).toMatchObject([{ kind: "outcome_unknown", tool: "run_command" }]);
  expect(fs.readFileSync(join(filesOf(rig), "log"), "utf8")).toBe("once\n");
});

test("a reader's commands are reads in a copy, which lasts through a wait and goes with the task", async () => {
  const fill = (files) => {
    writeFiles(files, { "src/a": "first" });
    return [sh("echo installed > dep; echo changed > src/a; mkdir -m 500 locked"), sh("cat dep src/a"), read("src/a")];
  };
  const rig = await soloRig({ terminal: { approval: { when: "args.command.startsWith('cat')" } } }, fill, granted());
  const { dept, run, result, events } = await rig.run();
  await dept.approve(result.pending[0].id);
  await run.result();
  expect(resultsOf(rig).slice(1)).toEqual(["Exit code 0.\ninstalled\nchanged", "first"]);
  expect(events.find(({ type }) => type === "tool.started").effect).toBe("read");
  expect(fs.readdirSync(filesOf(rig))).toEqual(["src"]);
  expect(fs.readdirSync(join(filesOf(rig), "../own/tasks"))).toEqual([]);
});

test("the copy is made again when the workspace changes", async () => {
  const look = (text) => () => {
    writeFiles(filesOf(rig), { a: text });
    return sh("cat a");
  };
  const rig = await setUp({
    agents: { solo: { terminal: {} } },
    replies: { solo: [look("old"), look("newer"), "Done"] },
    ...granted(),
  });
  await rig.run();
  expect(resultsOf(rig)).toEqual(["Exit code 0.\nnewer"]);
});

test.each([
  [{}, "is not installed"],
  [{ bwrap: "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1" }, "No permissions"],
])(
  "where no sandbox works (%#), a team is refused before it spends anything, unless the operator opts out",
  async (programs, why) => {
    const bin = makeFolder(programs);
    for (const name of Object.keys(programs)) fs.chmodSync(join(bin, name), 0o755);
    vi.stubEnv("PATH", bin);
    onTestFinished(() => vi.unstubAllEnvs());
    const rig = await setUp({
      team: pipeline(["first", "solo"]),
      agents: { solo: { ...WRITER, terminal: { approval: "none" } } },
      replies: { first: "Done", solo: scripted(sh("echo ran")) },
      ...granted(),
    });
    await expect(rig.run()).rejects.toThrow(new RegExp(`${why}.*\\n.*unsandboxed: true`));
    expect(rig.model.requests).toEqual([]);
    rig.redefine(granted({ unsandboxed: true }));
    await rig.run();
    expect(resultsOf(rig)).toEqual(["Exit code 0.\nran"]);
  },
);
