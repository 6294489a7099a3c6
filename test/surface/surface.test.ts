import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { commands, fileKeys, library, routes, variables } from "./parts.ts";

async function openApi() {
  const server = await startServer(await setUp({ replies: { a: "A" } }));
  return (await server.api("GET", "/openapi.json")).body;
}

const PARTS = { library, commands, variables, "file-keys": fileKeys, routes: async () => routes(await openApi()) };

// An update only ever adds to a list, so it cannot hide a removal.
test.each(Object.keys(PARTS))(
  "%s: all that is listed is still there, and what is new is listed (npm run schemas)",
  async (part) => {
    const kept = readFileSync(`test/surface/${part}.txt`, "utf8").split("\n").filter(Boolean);
    const offered = new Set(await PARTS[part]());
    expect(
      kept.filter((name) => !offered.has(name)),
      "Programs depend on these, so put them back",
    ).toEqual([]);
    await expect(`${[...offered].sort().join("\n")}\n`).toMatchFileSnapshot(`./${part}.txt`);
  },
);
