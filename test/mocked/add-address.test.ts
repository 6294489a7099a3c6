import { expect, test, vi } from "vitest";
import { runGit } from "../../src/policy/git/run-git.ts";
import { makeProject, planFor } from "../cli/add-sources.ts";

// The resolver and git are stand-ins, and nothing is dialled.
vi.mock("node:dns", async (original) => ({
  ...(await original()),
  lookup: (name, _options, done) =>
    done(null, [{ address: name === "inside.example.com" ? "127.0.0.1" : "93.184.215.14", family: 4 }]),
}));
vi.mock("../../src/policy/git/run-git.ts", () => ({ runGit: vi.fn(async () => ({ ok: false, stderr: "no git" })) }));

test("a repository whose name leads to a private address is not fetched", async () => {
  await expect(planFor(makeProject(), "https://inside.example.com/agents.git")).rejects.toThrow(
    /private address.*allow_private/,
  );
  expect(runGit).not.toHaveBeenCalled();
});

test("git is held to the public address that was checked", async () => {
  await expect(planFor(makeProject(), "https://git.example.com/agents.git")).rejects.toThrow("no git");
  expect(vi.mocked(runGit).mock.lastCall[1].config["http.curloptResolve"]).toBe("git.example.com:443:93.184.215.14");
});
