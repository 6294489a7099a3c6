import { isGated } from "./plan.mjs";

const nameDeed = ({ context_id }) => context_id.split("/").at(-1);

function* unstarted({ deeds, runsByDeed }) {
  for (const deed of deeds) if (!runsByDeed.has(deed)) yield `${deed} started no run`;
}

function* startedTwice({ deeds, runsByDeed, answers }) {
  const planned = new Set(deeds);
  for (const [deed, runs] of runsByDeed) {
    const ids = new Set([...runs.map(({ run_id }) => run_id), ...(answers.get(deed) ?? [])].filter(Boolean));
    if (!planned.has(deed)) yield `${runs[0].run_id} is for ${deed}, which was never due`;
    else if (ids.size > 1) yield `${deed} has the runs ${[...ids].join(" and ")}`;
  }
}

function* unfinished({ runsByDeed, commits }) {
  for (const [deed, runs] of runsByDeed) {
    const writes = commits.get(deed) ?? 0;
    const open = runs.find(({ status }) => status !== "completed");
    if (open) yield `${open.run_id}, for ${deed}, is ${open.status}`;
    else if (writes !== runs.length) yield `the shop has ${writes} writes of ${deed}`;
  }
}

/** A gated deed had a pending, whether or not the API ever listed one. */
function* unnotified({ runsByDeed, pendings, notified, chance }) {
  const all = [...pendings.values()];
  const asked = new Set(all.flatMap(({ kind, arguments: { deed } }) => (kind === "approval" ? deed : [])));
  for (const { id, kind, run_id } of all) if (!notified.has(id)) yield `no mail names ${id}, the ${kind} of ${run_id}`;
  for (const deed of runsByDeed.keys()) {
    if (isGated(deed, chance) && !asked.has(deed)) yield `nobody was asked about ${deed}`;
  }
}

export const JUDGEMENTS = {
  unstarted: { title: "every occurrence and delivery started a run", breaches: unstarted },
  started_twice: { title: "none started two", breaches: startedTwice },
  unfinished: { title: "every run completed, with one write", breaches: unfinished },
  unnotified: { title: "every pending notified", breaches: unnotified },
};

export function groupByDeed(runs) {
  const groups = new Map();
  for (const run of runs) groups.set(nameDeed(run), [...(groups.get(nameDeed(run)) ?? []), run]);
  return groups;
}
