import { Project } from "../../src/engine/project.ts";
import { exportToFile } from "../../src/service/upkeep/export.ts";
import { importProject } from "../../src/service/upkeep/import.ts";
import { pruneProject } from "../../src/service/upkeep/prune.ts";
import { upload } from "../rig/files.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, setUp } from "../rig/project.ts";
import { GATED } from "../rig/tool-server.ts";

const input_schema = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };

export const noteOf = (text) => upload("note.txt", "text/plain", text);

/**
 * Scripted. The hub hands its request to a clerk, who writes a file, and then refunds 60 of a context's 100 if the
 * request has "Refund", after an approval if it has "Ask".
 */
export function setUpShop(more = {}) {
  const act = ({ brief }) =>
    /Ask|Refund/.test(brief) ? call(/Ask/.test(brief) ? "ask" : "refund", { amount: 60 }) : "Noted";
  const retell = ({ results }) => results[0];
  return setUp({
    team: hub(["boss", "clerk"]),
    agents: ({ tool }) => ({
      clerk: {
        workspace: { access: "write" },
        tools: [
          tool("refund", { input_schema, max_amount: { per_context: 100, per_day: 150 } }),
          tool("ask", { input_schema, ...GATED }),
        ],
      },
    }),
    replies: {
      boss: ({ body: { messages } }) => {
        const { role, content } = messages.at(-1);
        return role === "tool" ? content : delegate("clerk", /Ask|Refund/.exec(JSON.stringify(content))?.[0] ?? "Note");
      },
      clerk: [call("write_file", { path: "work.txt", content: "Work" }), act, retell],
    },
    ...more,
  });
}

export const finish = async (dept, input, options) => (await dept.run("team", input, options)).result();
export const idsIn = async (dept) => (await dept.runs({ limit: 1000 })).map(({ run_id }) => run_id);

/** The three commands, in this process, on the project's store or on another. */
export async function upkeepOf({ dir }, DEPT_STORE?) {
  const project = await Project.load({ dir, env: { DEPT_STORE } });
  return {
    /** By default, every run is old enough. */
    prune: (options) => pruneProject(project, { olderThanMs: -1000, ...options }),
    exportTo: async (path, isMove) => exportToFile(project, path, isMove),
    importFrom: (path, restore) => importProject(project, path, restore),
  };
}
