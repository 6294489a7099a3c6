import { describe, expect, test } from "vitest";
import { openDoomed } from "../rig/crash.ts";
import { startServer } from "../rig/serve.ts";
import { isAlive, setUpCoder } from "./coding-rig.ts";

const append = (line, more = {}) => ({ call: { append: line, ...more } });
const DONE = { say: "Done." };
const LOADS = { capabilities: { loadSession: true } };

async function approve(dept, { pending }) {
  return (await dept.approve(pending[0].id)).result();
}

describe("while its program is kept", () => {
  test("each request shows its diff or command, and an approval answers that very request, once", async () => {
    const rig = await setUpCoder([[append("one"), { call: { command: "npm test" } }, DONE]]);
    const { dept, result } = await rig.run();
    expect(result).toMatchObject({ status: "waiting", pending: [{ kind: "approval", member: "coder", tool: "edit" }] });
    expect(result.pending[0].arguments.diff).toEqual(["--- /dev/null", "+++ notes.txt", "@@ -1,0 +1,1 @@", "+one"]);
    expect(rig.notes()).toBeUndefined();

    const second = await approve(dept, result);
    expect(second.pending).toMatchObject([{ tool: "execute", arguments: { input: { command: "npm test" } } }]);
    const last = await approve(dept, second);
    expect(last).toMatchObject({ status: "completed", output: "Done." });
    expect(last.actions.map(({ tool, outcome }) => `${tool} ${outcome}`)).toEqual([
      "edit succeeded",
      "execute succeeded",
    ]);
    expect([rig.notes(), rig.all("answer"), rig.prompts().length]).toEqual(["one\n", ["allow_once", "allow_once"], 1]);
    await rig.allEnded();
  });

  test("its clock runs again after an approval", async () => {
    const rig = await setUpCoder([[append("one"), { until: "never" }]]);
    const { dept, result } = await rig.run("Go", { limits: { timeout_secs: 3 } });
    // On a slow machine the time may be up before it has asked.
    const last = result.pending.length > 0 ? await approve(dept, result) : result;
    expect(last).toMatchObject({ status: "stopped", reason: { code: "timeout_secs" } });
  });

  test("a later run in its context gets a session of its own", async () => {
    const rig = await setUpCoder([[append("one"), DONE], [{ say: "Still waiting." }]], { script: LOADS });
    const { dept, result } = await rig.run("Write", { context: "one" });
    expect((await rig.run("And?", { context: "one" })).result.output).toBe("Still waiting.");
    expect(rig.sent("session/load")).toEqual([]);
    expect(await approve(dept, result)).toMatchObject({ output: "Done." });
  });

  test("the same request under the same id is asked about again", async () => {
    const again = { call: { command: "make", id: "same", ends: false } };
    const rig = await setUpCoder([[again, again, DONE]]);
    const { dept, result } = await rig.run();
    expect((await approve(dept, result)).pending).toMatchObject([{ tool: "execute" }]);
    expect(rig.all("answer")).toEqual(["allow_once"]);
  });

  test("a denial is for once too, and its reason follows as a note", async () => {
    const rig = await setUpCoder([[append("one"), { end: { stopReason: "cancelled" } }], [{ say: "Left alone." }]]);
    const { dept, result } = await rig.run();
    const last = await (await dept.deny(result.pending[0].id, "That file is generated")).result();
    expect(last).toMatchObject({ status: "completed", output: "Left alone.", actions: [] });
    expect([rig.notes(), rig.all("answer")]).toEqual([undefined, ["reject_once"]]);
    expect(rig.prompts()[1]).toContain("That file is generated");
  });

  test.each([
    ["the run is canceled", {}, (dept, id) => dept.cancel(id)],
    ["Dept is closed", {}, (dept) => dept.close()],
    ["keep_secs have passed", { keep_secs: 1 }, () => {}],
  ])("it is ended when %s", async (_, program, act) => {
    const rig = await setUpCoder([[{ child: true }, append("one")]], { program });
    const { dept, run } = await rig.run();
    await act(dept, run.id);
    await rig.allEnded();
    expect(rig.notes()).toBeUndefined();
  });

  test("it is ended, with its request unanswered, when another process takes the decision", async () => {
    const rig = await setUpCoder([[append("one")], [append("one"), DONE]]);
    const { result } = await rig.run();
    expect(isAlive(rig.pids()[0])).toBe(true);
    expect(await approve(await rig.open(), result)).toMatchObject({ status: "completed" });
    await rig.allEnded();
    expect(rig.notes()).toBe("one\n");
  });
});

describe("once its program has ended", () => {
  test("dept run exits 3, and a later dept approve loads the session and allows that request", async () => {
    const turns = [
      [append("zero", { asks: false }), append("one")],
      [append("one"), DONE],
    ];
    const rig = await setUpCoder(turns, { script: LOADS });
    const first = await rig.cli("run", "coder", "Write the notes", "--json");
    expect([first.code, rig.notes()]).toEqual([3, "zero\n"]);
    await rig.allEnded();

    await rig.cli("approve", first.json.pending[0].id);
    const { json } = await rig.cli("show", first.json.run_id, "--json");
    expect(json).toMatchObject({ status: "completed", output: "Done.", actions: [{}, { outcome: "succeeded" }] });
    expect(rig.notes()).toBe("zero\none\n");
    expect(rig.sent("session/load")).toMatchObject([{ sessionId: rig.sent("session/prompt")[0].sessionId }]);
    expect(rig.prompts()[1]).toMatch(/You called edit .*: done\n.*Make exactly the same call.*"\+one"/s);
  });

  test("a server's reload of the files ends it, and the approval still counts", async () => {
    const rig = await setUpCoder(Array(2).fill([append("one"), DONE]));
    const server = await startServer(rig);
    const { run_id, pending } = (await server.api("POST", "/runs?wait=1", { body: { name: "coder", input: "Go" } }))
      .body;
    rig.redefine({ agents: { coder: { coding_agent: "scripted", workspace: { access: "write" }, name: "New" } } });
    await rig.allEnded();
    await server.api("POST", `/pendings/${pending[0].id}/approve`, { body: {} });
    const { status } = (await server.api("GET", `/runs/${run_id}?wait=1`)).body;
    expect([status, rig.notes()]).toEqual(["completed", "one\n"]);
  });

  test("the approval covers no other request, and no second one", async () => {
    const make = { call: { command: "make" } };
    const other = { call: { command: "make install" } };
    const rig = await setUpCoder([[make], [other], [make, make]], { program: { keep_secs: 0 } });
    const { dept, result } = await rig.run("Build it");
    const second = await approve(dept, result);
    expect(second.pending).toMatchObject([{ arguments: { title: "make install" } }]);
    expect(rig.all("answer")).toEqual([]);
    // With no session to load, a new one is told everything.
    expect(rig.prompts()[1]).toMatch(/You are coder.*Build it.*Do nothing again that is done/s);

    const third = await (await dept.deny(second.pending[0].id)).result();
    expect(rig.prompts()[2]).toMatch(/make install.*A person denied this call/);
    expect(third.pending).toMatchObject([{ arguments: { title: "make" } }]);
    expect(rig.all("answer")).toEqual(["allow_once"]);
  });

  test("an approval that is not used lapses with the turn", async () => {
    const make = { call: { command: "make" } };
    const rig = await setUpCoder([[make], [{ say: "" }], [make]], { program: { keep_secs: 0 } });
    const { dept, result } = await rig.run();
    expect((await approve(dept, result)).pending).toMatchObject([{ tool: "execute" }]);
    expect(rig.all("answer")).toEqual([]);
  });

  test("another call that was under way is in doubt", async () => {
    const turn = [{ call: { command: "deploy", asks: false, ends: false } }, append("one")];
    const rig = await setUpCoder([turn], { program: { keep_secs: 0 } });
    const { dept, result } = await rig.run();
    const { pending } = await approve(dept, result);
    expect(pending).toMatchObject([{ kind: "outcome_unknown", arguments: { under_way: ["deploy"] } }]);
  });
});

test.each([
  ["an edit in a read-only workspace", "read", append("one"), "read-only"],
  ["a command in a read-only workspace", "read", { call: { command: "rm notes.txt" } }, "read-only"],
  ["an edit outside the workspace", "write", append("one", { to: "../notes.txt" }), "leads out"],
  [
    "what can only be allowed always",
    "write",
    append("one", { options: ["allow_always", "reject_once"] }),
    "just once",
  ],
  ["what is too large to show", "write", append("x".repeat(300_000)), "too large to show"],
])("%s is refused, and nobody is asked", async (_, access, step, cause) => {
  const rig = await setUpCoder([[step, DONE]], { coder: { workspace: { access } } });
  const { result, events } = await rig.run();
  expect(result).toMatchObject({ status: "completed", actions: [] });
  expect(rig.all("answer")).toEqual(["reject_once"]);
  expect(events.find(({ type }) => type === "tool.ended").result.text).toContain(cause);
});

test("a request to read is put to a person in a read-only workspace too", async () => {
  const rig = await setUpCoder([[{ call: { command: "a page", kind: "fetch" } }]], { coder: { workspace: {} } });
  expect((await rig.run()).result.pending).toMatchObject([{ kind: "approval", tool: "fetch" }]);
});

test.for([5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16])(
  "with the journal cut after event %i, an edit is made only when approved, and never again unasked",
  async (lastId) => {
    const rig = await setUpCoder(Array(3).fill([append("one"), DONE]));
    const doomed = await openDoomed(rig.dir, lastId);
    const run = await doomed.run("coder", "Go");
    await run
      .result()
      .then((result) => approve(doomed, result))
      .catch((error) => expect(error.message).toContain("The journal is cut here"));
    await doomed.close();
    await rig.allEnded();

    const dept = await rig.open();
    let result = await (await dept.resume(run.id)).result();
    for (let [pending] = result.pending; pending; [pending] = result.pending) {
      if (pending.kind === "approval") expect(rig.notes()).toBeUndefined();
      const decided =
        pending.kind === "approval"
          ? dept.approve(pending.id)
          : dept.resolve(pending.id, rig.notes() ? "done" : "retry");
      result = await (await decided).result();
    }
    expect([result.status, rig.notes()]).toEqual(["completed", "one\n"]);
  },
);
