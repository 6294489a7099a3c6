import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sha256 } from "../../src/base/hash.ts";
import { open } from "../../src/index.ts";
import { upload } from "../rig/files.ts";
import { call } from "../rig/model-server.ts";
import { hub, makeFolder, pipeline, setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { gate, until } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";
import { paragraph, wordWith } from "../tools/documents.ts";

describe("what an input rail redacts", () => {
  const CARD = "4111 1111 1111 1111";
  const guardrails = { input: { redact_pii: true } };
  const desk = (replies, more) => setUp({ agents: { desk: { guardrails, ...more } }, replies: { desk: replies } });

  async function expectNowhere(rig, ...more) {
    const sent = rig.model.requests.map(({ raw }) => raw).join();
    expect(sent).toContain("[card]");
    expect([sent, await contentsOf(rig), JSON.stringify(more)].filter((text) => /1111 ?1111/.test(text))).toEqual([]);
  }

  test("PR19: is not in the store, the events, a listing or an export, even while its run is queued", async () => {
    const rig = await desk("Done");
    const { run_id } = (await rig.cli("run", "desk", `Charge ${CARD}`, "--async", "--json")).json;
    expect(await contentsOf(rig)).toContain("Charge [card]");
    await rig.cli("resume", run_id);
    const shown = [await rig.cli("show", run_id, "--events"), await rig.cli("runs", "--json")];
    await rig.cli("export", join(rig.dir, "all.jsonl"));

    await expectNowhere(rig, shown, readFileSync(join(rig.dir, "all.jsonl"), "utf8"));
  });

  test("PR19: is not kept from JSON input, whose other values stay as they are", async () => {
    const rig = await desk("Done");
    await rig.run({
      cards: [4111111111111111, `Use ${CARD}`],
      phone: "030 901820",
      order_id: "5555555555554444",
      n: 7,
    });

    expect(JSON.parse(rig.model.requests[0].brief)).toEqual({
      cards: ["[card]", "Use [card]"],
      phone: "[phone]",
      order_id: "5555555555554444",
      n: 7,
    });
    await expectNowhere(rig);
  });

  test("PR19: keys that are redacted alike are numbered, and no value is lost", async () => {
    const rig = await desk("Done");
    await rig.run({ "ann@example.com": 10, "bob@example.com": 20, "cy@example.com": 30, "[email] 2": 40 });
    const brief = JSON.parse(rig.model.requests[0].brief);
    expect(brief).toEqual({ "[email]": 10, "[email] 3": 20, "[email] 4": 30, "[email] 2": 40 });
  });

  test("PR19: is not kept from an attachment's name, its text or a document, and other files keep their bytes", async () => {
    const rig = await desk("Done");
    const plain = await wordWith(paragraph("Nothing personal"));
    const files = [
      upload(`${CARD}.csv`, "text/csv", `card\n${CARD}\n`),
      upload("claim.docx", undefined, await wordWith(paragraph(`My card is ${CARD}`))),
      upload("terms.docx", undefined, plain),
    ];
    const { dept, events } = await rig.run("See these", { files });
    const kept = await Promise.all(events[0].files.map(({ id }) => dept.file(id)));

    expect(kept.map(({ name }) => name)).toEqual(["[card].csv", "claim.docx.txt", "terms.docx"]);
    expect(Buffer.from(kept[1].data).toString()).toContain("My card is [card]");
    expect(Buffer.from(kept[2].data).equals(plain)).toBe(true);
    await expectNowhere(rig);
  });

  test.each([
    ["names its team", "&team=desk"],
    ["names none", ""],
  ])("PR19: is not kept from an upload that %s", async (_how, query) => {
    const rig = await desk("Done");
    const server = await startServer(rig);
    const file = await server.api("POST", `/files?name=a.txt${query}`, { body: `My card is ${CARD}` });
    if (query) expect(await contentsOf(rig)).not.toContain(CARD);
    await server.api("POST", "/runs?wait=1", { body: { name: "desk", input: "See this", files: [file.body.id] } });

    await expectNowhere(rig, server.logs);
  });

  test("PR19: is not kept from an answer, a reason, a note or a fork's brief", async () => {
    const held = gate();
    const rig = await setUp({
      agents: ({ tool }) => ({ desk: { guardrails, ask_user: true, tools: [tool("refund", GATED)] } }),
      replies: { desk: [call("ask_user", { question: "Which?" }), () => held.then(() => call("refund")), "Done"] },
    });
    const { dept, run, result } = await rig.run("Go");
    await dept.answer(result.pending[0].id, `It is ${CARD}`);
    await until(() => rig.model.requests[1]);
    await dept.note(run.id, "desk", `Mind ${CARD}`);
    held.open();
    const denied = await dept.deny((await run.result()).pending[0].id, `Not to ${CARD}`);
    expect((await denied.result()).status).toBe("completed");
    await (await dept.fork(run.id, "desk", { brief: `Try ${CARD}` })).result();

    for (const words of ["It is", "Mind", "Not to", "Try"]) expect(await contentsOf(rig)).toContain(`${words} [card]`);
    await expectNowhere(rig);
  });

  test("PR19: is not kept from a chat's history", async () => {
    const rig = await desk("Done");
    const server = await startServer(rig);
    const messages = [
      { role: "user", content: `My card is ${CARD}` },
      { role: "assistant", content: "Thanks" },
      { role: "user", content: "Go on" },
    ];
    const token = await server.admit("desk");
    await server.send("POST", "/v1/chat/completions", { token, body: { model: "desk", messages } });

    await expectNowhere(rig, server.logs);
  });

  test.each([
    ["a department's rail", { team: hub(["a", "b"], { guardrails }) }],
    ["the rail of a pipeline's first member", { team: pipeline(["a", "b"]), agents: { a: { guardrails } } }],
  ])("PR19: is not stored under %s", async (_whose, definitions) => {
    const rig = await setUp({ ...definitions, replies: { a: "Done", b: "Done" } });
    await rig.run(`Charge ${CARD}`);
    await expectNowhere(rig);
  });

  test("PR19: cannot be found by testing guesses against a request's digest", async () => {
    const rig = await setUp({
      agents: { a: { guardrails: { input: { redact_pii: true } } } },
      replies: { a: "Noted" },
    });
    const { api } = await startServer(rig);
    const body = { name: "a", input: "My card is 4111 1111 1111 1111" };
    const send = async (sent) =>
      (await api("POST", "/runs", { body: sent, headers: { "idempotency-key": "k" } })).status;
    const statuses = [
      await send(body),
      await send(body),
      await send({ ...body, input: "My card is 5555 5555 5555 4444" }),
    ];
    expect(statuses).toEqual([201, 201, 409]);
    expect(await contentsOf(rig)).not.toContain(sha256(JSON.stringify(body)));
  });

  test("PR19: still reaches a first member that has no such rail", async () => {
    const rig = await setUp({
      team: pipeline(["a", "b"]),
      agents: { b: { guardrails } },
      replies: { a: "Done", b: "Done" },
    });
    await rig.run("Look up ann@example.com");

    expect(rig.model.callsOf("a")[0].brief).toContain("ann@example.com");
    expect(rig.model.callsOf("b")[0].brief).toContain("[email]");
  });

  test("PR19: cannot carry a denied phrase past its rail", async () => {
    const rig = await desk("Done", { guardrails: { input: { redact_pii: true, deny: ["@rival.com"] } } });
    await expect(rig.run("Write to ann@rival.com")).rejects.toThrow("guardrails.input.deny");
  });
});

describe("variables that no slot names", () => {
  /** Gives the tool's text as the model got it. */
  async function echo(text, { env = {}, dotenv = {}, project }) {
    const rig = await setUp({
      env,
      project,
      files: {
        ".env": Object.entries(dotenv)
          .map((entry) => entry.join("="))
          .join("\n"),
      },
      agents: ({ tool }) => ({ solo: { tools: [tool("look", READ_ONLY)] } }),
      handlers: { look: (_request, response) => void response.end(text) },
      replies: { solo: [call("look"), "Done"] },
    });
    await rig.run();
    return { seen: rig.model.requests[1].results[0], stored: await contentsOf(rig) };
  }

  test("PR20: are masked when their names mark them as secrets, and so are passwords inside others", async () => {
    const dotenv = {
      DATABASE_PASSWORD: "correct-horse",
      SMTP_PASS: "hunter2",
      stripeSecretKey: "sk_dummy_value",
      SECRET_KEY_BASE: "0f3a9c1e77b2",
      MAPS_KEY: "AIzaSyD4x9dummy0Qw",
      GITHUB_TOKEN: "overridden-token",
      DATABASE_URL: "postgres://app:p%40ss-word9@db.example/shop",
      SQL: "Server=db;Password=in-a-string-1",
      SLACK_WEBHOOK_URL: "https://hooks.example/services/T0/B0/x7Kq2mPz9LwA4vNc",
    };
    const secrets = [
      ...Object.values(dotenv).slice(0, 6),
      "p%40ss-word9",
      "p@ss-word9",
      "in-a-string-1",
      "x7Kq2mPz9LwA4vNc",
      "given-token",
      "the-process-own",
    ];
    vi.stubEnv("DEPT_TEST_OWN_PASSWORD", "the-process-own");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { seen, stored } = await echo(secrets.join(" "), { dotenv, env: { GITHUB_TOKEN: "given-token" } });

    expect(seen).toBe(secrets.map(() => "[secret]").join(" "));
    expect(secrets.filter((secret) => stored.includes(secret))).toEqual([]);
  });

  test("PR20: are masked where dept.yaml gives them to a program as text", async () => {
    const args = [
      "--api-key",
      "after-a-flag",
      "--token=joined-to-a-flag",
      "postgres://app:in-an-address@db/shop",
      "--port",
      "read-only",
    ];
    const project = { mcp_servers: { db: { command: "db", args, env: { DB_PASSWORD: "in-a-variable" } } } };
    const { seen } = await echo("after-a-flag joined-to-a-flag in-an-address in-a-variable read-only", { project });
    expect(seen).toBe("[secret] [secret] [secret] [secret] read-only");
  });

  test("PR20: are masked in a form, in HTML, and anywhere inside Base64", async () => {
    const password = "correct horse&battery/staple";
    const inBase64 = ["", "a:", "app:"].map((user) => btoa(`${user}${password}!`));
    const echoes = [
      "correct+horse%26battery%2Fstaple",
      "correct%20horse%26battery%2fstaple",
      "correct horse&amp;battery/staple",
      ...inBase64,
    ];
    const { seen } = await echo(echoes.join(" "), { env: { DB_PASSWORD: password } });
    expect(seen.split(" ")).toEqual(echoes.map(() => expect.stringMatching(/^.{0,8}\[secret\].{0,4}$/)));
  });

  test("PR20: garble no ordinary text, and a password that is a common word is masked only beside its name", async () => {
    const dotenv = {
      TOKEN_LIMIT: "4000",
      MAX_TOKENS: "10000000",
      SECRET_MODE: "true",
      AUTH_PROVIDER: "keycloak",
      SORT_KEY: "customer_id_v2",
      JIRA_PROJECT_KEY: "SUPPORT",
      KEYBOARD: "qwertz-layout",
      TOKENIZER: "cl100k_base",
      BYPASS: "localhost-only",
      PWD: "/home/ann/shop",
      TOKEN_URL: "https://login.example/token",
      GOOGLE_APPLICATION_CREDENTIALS: "./keys/service.json",
      STRIPE_PUBLISHABLE_KEY: "pk_test_51Hx9dummy0Qw",
    };
    const ordinary = `${Object.values(dotenv).join(" ")}. We use postgres.`;
    const weak = { DB_PASSWORD: "postgres", DB_URL: "postgres://app:postgres@db/shop" };
    const { seen } = await echo(`${ordinary} DB_PASSWORD=postgres ${weak.DB_URL}`, { dotenv: { ...dotenv, ...weak } });

    expect(seen).toBe(`${ordinary} [secret] postgres://[secret]db/shop`);
  });

  test("PR20: leave alone a plain word, and what a name only mentions a secret about", async () => {
    const dotenv = {
      MYSQL_PASSWORD: "wordpress",
      PASSWORD_RESET_PAGE: "https://shop.example.com/reset",
      PASSWORD_RESET_LANDING: "https://shop.example.com/x7Kq2mPz9LwA4vNc",
      PASSWORD_RESET_SUBJECT: "Reset your password",
      TOKEN_ADDRESS: "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48",
      TOKEN_SYMBOL: "Ethereum",
      MAX_TOKEN: "20000000",
      DB_PASSWORD_FILE: "/run/secrets/db.txt",
      SECRET_PATH: "keys/my.key",
      GIT_ASKPASS: "/usr/bin/ask-me",
    };
    const ordinary = Object.values(dotenv).join(" ");
    expect((await echo(ordinary, { dotenv })).seen).toBe(ordinary);
  });

  test("PR20: are masked in a tool's JSON, which stays JSON, and in YAML", async () => {
    const dotenv = {
      DATABASE_PASSWORD: "sunrise",
      DBPASS: "Xk29fjq0Lm",
      API_TOKEN: "48151623421",
      ADMIN_PASSWORD: "my.secret.key",
      DB_PASSWORD_PROD: "hunter22",
      MAIL_PASSWORD: "correcthorsebatterystaple",
    };
    const write = (values) => {
      const json = JSON.stringify(values);
      const yaml = Object.entries(values).map((entry) => entry.join(": "));
      return [json, JSON.stringify(values, null, 1), JSON.stringify({ json }), ...yaml].join("\n");
    };
    const { seen, stored } = await echo(`${write(dotenv)} ${dotenv.MAIL_PASSWORD}`, { dotenv });

    expect(seen).toBe(`${write(Object.fromEntries(Object.keys(dotenv).map((name) => [name, "[secret]"])))} [secret]`);
    expect(Object.values(dotenv).filter((secret) => stored.includes(secret))).toEqual([]);
  });

  test("PR20: are masked in JSON input, beside a name and as keys", async () => {
    const env = { DB_PASSWORD: "sunrise", A_TOKEN: "first-token", B_TOKEN: "other-token" };
    const rig = await setUp({ env, agents: { solo: {} }, replies: { solo: "Done" } });
    await rig.run({ DB_PASSWORD: "sunrise", at: "sunrise", "first-token": 1, "other-token": 2 });
    const brief = JSON.parse(rig.model.requests[0].brief);
    expect(brief).toEqual({ DB_PASSWORD: "[secret]", at: "sunrise", "[secret]": 1, "[secret] 2": 2 });
  });

  test("PR20: a write that holds a secret or its mask is not sent, and the model is told", async () => {
    const rig = await setUp({
      env: { API_TOKEN: "correct-horse", MYSQL_PASSWORD: "wordpress" },
      agents: ({ tool }) => ({ solo: { tools: [tool("reply"), tool("look", READ_ONLY)] } }),
      replies: {
        solo: [
          call("reply", { text: "Use correct-horse" }),
          call("reply", { lines: [{ text: "Use [secret]" }] }),
          call("look", { text: "[secret]" }),
          call("reply", { text: "Update wordpress" }),
          "Done",
        ],
      },
    });
    await rig.run();

    const refused = expect.stringMatching(/^Refused by .*Call again without/);
    expect([1, 2].map((at) => rig.model.requests[at].results.at(-1))).toEqual([refused, refused]);
    expect(rig.tools.requests.map(({ raw }) => JSON.parse(raw).text)).toEqual(["[secret]", "Update wordpress"]);
  });
});

describe("a name that passes to another team", () => {
  const OTHER = hub(["b", "c"]);

  async function exposed() {
    const rig = await setUp({ team: hub(["a", "b"]), replies: { a: "Old", b: "New", c: "New", d: "New" } });
    const server = await startServer(rig);
    const token = await server.admit("team");
    const file = join(rig.dir, "departments/team.yaml");
    const text = readFileSync(file, "utf8");
    const ask = (at = server, as = token) =>
      at.api("POST", "/runs?wait=1", { token: as, body: { name: "team", input: "Go" } });
    const isListed = async () => (await server.api("GET", "/catalog")).body.departments.length > 0;
    expect((await ask()).body.output).toBe("Old");
    return { rig, server, ask, text, remove: () => rmSync(file), isGone: () => until(async () => !(await isListed())) };
  }

  async function expectPrivate({ ask }, server) {
    expect((await ask(server)).status).toBe(401);
    expect((await server.send("GET", "/a2a/team/.well-known/agent-card.json")).status).toBe(404);
    const token = await server.admit("team", "bob");
    expect((await ask(server, token)).body.output).toBe("New");
    expect((await ask(server)).status).toBe(401);
  }

  test("PR23: is private when it is saved through the API, however soon", async () => {
    const old = await exposed();
    old.remove();
    const saved = await old.server.api("PUT", "/departments/team", { body: { definition: OTHER, version: null } });
    expect(saved.status).toBe(200);
    await expectPrivate(old, old.server);
  });

  test("PR23: is private when its file is written", async () => {
    const old = await exposed();
    old.remove();
    await old.isGone();
    writeFiles(old.rig.dir, { "departments/team.yaml": OTHER });
    await until(() => old.server.logs.some(({ msg }) => msg.includes("another team has this name")));
    await expectPrivate(old, old.server);
  });

  test("PR23: is private when its file was gone only for one look, and is back before the files are read", async () => {
    const old = await exposed();
    await old.server.close();
    const dept = await old.rig.open();
    old.remove();
    const starting = dept.run("a", "Go");
    writeFiles(old.rig.dir, { "departments/team.yaml": OTHER });
    await (await starting).result();
    await expectPrivate(old, await startServer(old.rig));
  });

  test("PR23: is private when it shares no agent, though it was never seen missing", async () => {
    const old = await exposed();
    writeFiles(old.rig.dir, { "departments/team.yaml": hub(["c", "d"]) });
    expect([401, 404]).toContain((await old.ask()).status);
    await expectPrivate(old, old.server);
  });

  test.each([
    ["a server's log", async (rig) => JSON.stringify((await startServer(rig)).logs)],
    ["a command's stderr", async (rig) => (await rig.cli("runs")).stderr],
    [
      "a library's warnings",
      async (rig) => {
        const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
        onTestFinished(() => warn.mockRestore());
        await rig.open();
        return warn.mock.calls.join();
      },
    ],
  ])("PR23: is told of at start-up in %s", async (_where, start) => {
    const { rig, server } = await exposed();
    await server.close();
    writeFiles(rig.dir, { "departments/team.yaml": hub(["c", "d"]) });
    expect(await start(rig)).toContain("exposure and grants are gone");
  });

  test.each([
    ["a new description", hub(["a", "b"], { description: "A typo mended" })],
    ["a member replaced", hub(["a", "c"])],
    ["a new first member", hub(["c", "a", "b"])],
  ])("PR23: a team that comes back with %s keeps its access", async (_edit, team) => {
    const { rig, server, ask, remove } = await exposed();
    await server.close();
    remove();
    await rig.open();
    writeFiles(rig.dir, { "departments/team.yaml": team });
    expect((await ask(await startServer(rig))).status).toBe(201);
  });

  test("PR23: a file with errors takes no access away", async () => {
    const { rig, ask, text } = await exposed();
    writeFiles(rig.dir, { "departments/team.yaml": hub(["typo", "slip"]) });
    expect((await ask()).status).toBeGreaterThanOrEqual(400);
    writeFiles(rig.dir, { "departments/team.yaml": text });
    expect((await ask()).body.output).toBe("Old");
  });

  test("PR23: is private across restarts", async () => {
    const old = await exposed();
    await old.server.close();
    old.remove();
    await (await startServer(old.rig)).close();
    writeFiles(old.rig.dir, { "departments/team.yaml": OTHER });
    await expectPrivate(old, await startServer(old.rig));
  });

  test("PR23: is private when an agent takes a department's place while nothing runs", async () => {
    const old = await exposed();
    await old.server.close();
    old.remove();
    writeFiles(old.rig.dir, { "agents/team.yaml": readFileSync(join(old.rig.dir, "agents/b.yaml")) });
    await expectPrivate(old, await startServer(old.rig));
  });

  test("PR23: a new agent lacks the grants that the old one held", async () => {
    const { rig, server } = await exposed();
    writeFiles(rig.dir, { "agents/c.yaml": { description: "Old", system_prompt: "Old" } });
    expect((await server.api("POST", "/grants/team", { body: { agent: "c" } })).status).toBeLessThan(300);
    rmSync(join(rig.dir, "agents/c.yaml"));
    await rig.open();
    writeFiles(rig.dir, { "agents/c.yaml": { description: "New", system_prompt: "New" } });
    await rig.open();

    expect(JSON.stringify((await server.api("GET", "/grants")).body)).toMatch(/^(?!.*agent:c).*alice/);
  });

  test("PR23: an edit keeps its access, and so does the same file when it comes back", async () => {
    const { rig, ask, text, remove, isGone } = await exposed();
    remove();
    await isGone();
    writeFiles(rig.dir, { "departments/team.yaml": text });
    await until(async () => (await ask()).body.output === "Old");
    writeFiles(rig.dir, { "departments/team.yaml": OTHER });
    expect((await ask()).body.output).toBe("New");
  });
});

test("PR20: a shared folder does not open a store that DEPT_STORE puts inside it", async () => {
  const rig = await setUp({
    env: { DEPT_STORE: "data/runs.db" },
    files: { "data/a.txt": "Text" },
    project: { shared_folders: { data: { path: "data" } } },
    agents: { solo: { workspace: { shared: ["data"] } } },
    replies: { solo: [call("list_files", { path: "/shared/data" }), "Done"] },
  });
  expect(JSON.stringify((await rig.run()).events)).toContain("would open the project's");
});

test("a SQLite store is its owner's alone, wherever it is put", async () => {
  const dir = makeFolder();
  const dept = await open({ dir, store: "runs.db", env: {} });
  onTestFinished(() => dept.close());
  expect(["runs.db", "runs.db-wal"].map((file) => statSync(join(dir, file)).mode & 0o077)).toEqual([0, 0]);
});
