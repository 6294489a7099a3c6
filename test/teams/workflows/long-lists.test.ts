import { expect, test } from "vitest";
import { membersOf, setUp } from "../../rig/project.ts";
import { sendJson } from "../../rig/server.ts";

const PER_PAGE = 30;
const links = Object.fromEntries(
  Array.from({ length: 200 }, (_, at) => [`link_${at}_url`, `https://api.github.com/${"x".repeat(45)}`]),
);
const PULLS = Array.from({ length: 300 }, (_, at) => ({
  number: at + 1,
  title: `Fix the checkout when a cart holds ${at + 1} items`,
  head: { repo: links },
}));

/** A tool step reads the pull requests from a service that pages as GitHub does, and a scripted model is given them. */
async function report(paging) {
  const rig = await setUp({
    handlers: {
      pulls({ url }, response) {
        const page = Number(/page=(\d+)/.exec(url)?.[1] ?? 1);
        const link = page * PER_PAGE < PULLS.length ? { link: `</pulls?page=${page + 1}>; rel="next"` } : {};
        sendJson(response, PULLS.slice((page - 1) * PER_PAGE, page * PER_PAGE), 200, link);
      },
    },
    agents: ({ tool }) => {
      const select = 'response.body.map(p, {"number": p.number, "title": p.title})';
      return { reader: { tools: [tool("pulls", { action: { method: "GET", paging, select } })] } };
    },
    team: {
      members: membersOf(["reader", "writer"]),
      orchestration: {
        mode: "workflow",
        steps: [
          { id: "fetch", member: "reader", tool: "pulls" },
          { id: "summary", member: "writer", depends_on: ["fetch"] },
        ],
      },
    },
    replies: { writer: "A good week." },
  });
  const { result } = await rig.run();
  const sent = rig.model.requests.map(({ raw }) => raw).join("");
  return { result, sent, calls: rig.model.requests.length, titles: PULLS.filter(({ title }) => sent.includes(title)) };
}

test("of 300 pull requests of 17 KB each, the model gets every title and under 2% of the bytes", async () => {
  const { result, sent, calls, titles } = await report({ by: "link" });
  const served = JSON.stringify(PULLS).length;

  expect(served / PULLS.length).toBeGreaterThan(17_000);
  expect(result).toMatchObject({ status: "completed", degraded: false });
  expect([calls, titles.length]).toEqual([1, 300]);
  expect(sent.length / served).toBeLessThan(0.02);
});

test.each([
  ["a limit on pages", { by: "link", max_pages: 4 }, 120, true],
  ["a limit on items", { by: "link", max_items: 100 }, 100, true],
  ["no paging", undefined, 30, true],
  ["paging: none", "none", 30, false],
])("a list that is cut short degrades the run unless that was meant: %s", async (_cause, paging, count, degraded) => {
  const { result, titles } = await report(paging);
  expect([result.status, result.degraded, titles.length]).toEqual(["completed", degraded, count]);
});
