import { Project } from "../../src/engine/project.ts";
import { Worker } from "../../src/engine/worker.ts";
import { DeptError } from "../../src/index.ts";
import { createDept } from "../../src/library/dept.ts";
import { Service } from "../../src/service/service.ts";
import { openStore } from "../../src/store/open.ts";

/** A Dept on the project's real store that, as if killed, stores nothing after the event `lastId`. */
export async function openDoomed(dir, lastId) {
  const project = await Project.load({ dir, env: {} });
  const store = await openStore(dir, project.catalog.project.value.store);
  const die = () => Promise.reject(new DeptError("store", "The journal is cut here"));
  let isDead = false;
  const doomed = {
    ...store,
    append(lease, events) {
      isDead ||= events[0].event.id > lastId;
      return isDead ? die() : store.append(lease, events);
    },
    draw: (...args) => (isDead ? die() : store.draw(...args)),
    marks: {
      ...store.marks,
      add: (...args) => (isDead ? die() : store.marks.add(...args)),
      withdraw: (...args) => (isDead ? die() : store.marks.withdraw(...args)),
    },
    refund: (...args) => (isDead ? die() : store.refund(...args)),
  };
  return createDept(new Service(new Worker(project, doomed)));
}

/** Acts as a person who approves all, and who looks a lost write up with `wasMade`. `steer` may act first. */
export async function driveToEnd(dept, run, { wasMade, onApprove = () => {}, steer = undefined }) {
  for (;;) {
    const result = await run.result();
    const [pending] = result.pending;
    if (!pending) return result;
    if (await steer?.(dept, result)) continue;
    if (pending.kind === "approval") onApprove(pending);
    if (pending.kind === "outcome_unknown") await dept.resolve(pending.id, wasMade(pending) ? "done" : "retry");
    else await (pending.kind === "approval" ? dept.approve(pending.id) : dept.answer(pending.id, "Yes"));
  }
}

/** Runs "team" until its journal is cut after the event `lastId`, then to its end in a new Dept. */
export async function runWithCut(rig, lastId, person, input = "Go") {
  const doomed = await openDoomed(rig.dir, lastId);
  const { id } = await doomed.run("team", input);
  const wasCut = await driveToEnd(doomed, await doomed.resume(id).catch(() => doomed.get(id)), person).then(
    () => false,
    (error) => error.message === "The journal is cut here" || Promise.reject(error),
  );
  await doomed.close();
  const dept = await rig.open();
  const run = await dept.resume(id);
  const result = await driveToEnd(dept, run, person);
  const events = [];
  for await (const event of run.events()) if (event.id) events.push(event);
  await dept.close();
  return { result, events, wasCut };
}
