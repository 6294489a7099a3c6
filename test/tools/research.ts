import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";

/** A PDF with one line of text on each page. */
export function pdfWith(...pages) {
  const objects = pages.map((text, index) => {
    const content = `BT /F1 12 Tf 20 700 Td (${text}) Tj ET`;
    const page = `<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F1 3 0 R>>>>/Contents ${5 + 2 * index} 0 R>>`;
    return `${4 + 2 * index} 0 obj${page}endobj\n${5 + 2 * index} 0 obj<</Length ${content.length}>>stream\n${content}\nendstream endobj\n`;
  });
  const kids = pages.map((_, index) => `${4 + 2 * index} 0 R`).join(" ");
  return Buffer.from(
    `%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[${kids}]/Count ${pages.length}>>endobj\n` +
      `3 0 obj<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>endobj\n${objects.join("")}trailer<</Root 1 0 R>>`,
  );
}

/**
 * An agent `a` with these keys. `ask(tool, ...args)` runs it with a scripted model that makes those calls in one reply,
 * and gives what the model was told of each.
 */
export async function researcher(keys, more = {}) {
  let calls = [];
  const rig = await setUp({
    ...more,
    agents: (tools) => ({ a: typeof keys === "function" ? keys(tools) : keys }),
    replies: { a: ({ results }) => (results.length > 0 ? "Done" : { calls }), ...more.replies },
  });
  const willCall = (tool, ...all) => {
    calls = all.map((args) => call(tool, args));
  };
  const ask = async (tool, ...all) => {
    willCall(tool, ...all);
    const { result, dept } = await rig.run();
    await dept.close();
    if (result.status !== "completed") throw new Error(JSON.stringify(result.reason));
    return rig.model.requests.at(-1).results;
  };
  return { ...rig, willCall, ask };
}

/** Gives the agent a secret, "hunter2-hunter2", for the run to mask. */
export const WITH_SECRET = {
  keys: (tools) => ({
    tools: [tools.tool("t", { action: { auth_ref: "key" } })],
    credential_slots: [{ ref: "key", env: "SOME_KEY", allowed_hosts: [tools.host] }],
  }),
  env: { SOME_KEY: "hunter2-hunter2" },
};
