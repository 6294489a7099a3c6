import { spawn } from "node:child_process";
import { expect, inject, test } from "vitest";
import { refundTeam } from "../cli/teams.ts";
import { attach, KEY } from "../cli/terminal.ts";
import { setUpCrm } from "../oauth/crm.ts";
import { CLIENT_ENV, visit } from "../oauth/provider.ts";
import { delegate } from "../rig/model-server.ts";
import { writeFiles } from "../rig/project.ts";
import { never } from "../rig/server.ts";

const IN_A_PTY = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

/** A real terminal device, which nobody has given a size. */
function inPty(dir, ...args) {
  const command = ["-c", IN_A_PTY, process.execPath, inject("cli"), "-C", dir, ...args];
  return attach(spawn("python3", command, { env: { PATH: process.env.PATH, TERM: "xterm-256color" } }), 24);
}

test("keys that the terminal held from before a prompt approve nothing", async () => {
  const rig = await refundTeam();
  const terminal = inPty(rig.dir, "run", "team", "Go");
  terminal.type(KEY.down, KEY.enter, KEY.down);
  await terminal.answer("Make this call?", KEY.enter);

  expect(await terminal.done).toBe(3);
  expect(rig.tools.requests).toEqual([]);
});

test("a conversation goes on after an approval, and Ctrl-D ends it", async () => {
  const rig = await refundTeam();
  const terminal = inPty(rig.dir, "run", "team");
  await terminal.sees("›");
  terminal.type("Refund me", KEY.enter);
  await terminal.answer("Make this call?", KEY.down, KEY.enter);
  await terminal.sees(/All settled[\s\S]*›/);
  terminal.type(KEY.ctrlD);

  expect(await terminal.done).toBe(0);
  expect(rig.tools.requests).toHaveLength(1);
});

test("Ctrl-C cancels a run that is streaming", async () => {
  const billing = (_request, stream) => {
    stream.text("Half a thought");
    return never;
  };
  const terminal = inPty(
    (await refundTeam({ replies: { boss: delegate("billing"), billing } })).dir,
    "run",
    "team",
    "Go",
  );
  await terminal.sees("Half a thought");
  terminal.type(KEY.ctrlC);

  expect(await terminal.done).toBe(130);
  expect(terminal.screen()).toMatch(/■ boss.*canceled\n└─ ■ billing.*canceled/);
  expect(terminal.hidesCursor()).toBe(false);
});

test("a run that needs a sign-in offers it, and goes on after the address is pasted", async () => {
  const rig = await setUpCrm();
  writeFiles(rig.dir, {
    ".env": Object.entries(CLIENT_ENV)
      .map((pair) => pair.join("="))
      .join("\n"),
  });
  const terminal = inPty(rig.dir, "run", "a", "Do write");
  await terminal.answer("Sign in now?", KEY.down, KEY.enter);
  await terminal.sees("paste it here");
  const [page] = /http:[/\d.:]+\/auth\?.*?prompt=consent/.exec(terminal.screen().replaceAll("\n", ""));
  terminal.type((await visit(page)).href, KEY.enter);

  expect(await terminal.done).toBe(0);
  expect(rig.done).toHaveLength(1);
});
