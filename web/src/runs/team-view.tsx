import "./team-view.css";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { Link, useSearchParams } from "wouter";
import type { Shape } from "../../../src/authoring/report/team-report.ts";
import { getMemberPath, type RunState, type TaskState } from "../../../src/journal/state.ts";
import { describeCause } from "../../../src/quality/diagnosis/finding.ts";
import { groupByCollector } from "../../../src/teams/collecting.ts";
import { path } from "../api.ts";
import { IconButton } from "../ui/buttons.tsx";
import { Diagram } from "../ui/diagram.tsx";
import { Badge } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { Answer, Commits, Files, Scroller, Verbatim } from "./content.tsx";
import { TaskControls } from "./controls.tsx";
import type { LiveRun } from "./feed.ts";
import { drawTeam, findBoxId } from "./picture.ts";
import { getTaskStanding, Status, unended } from "./status.tsx";
import { Stream } from "./stream.tsx";

/** The very text that its caller's model was given. A spawned task's comes when it is collected. */
function findReceivedText(task: TaskState): string | undefined {
  if (!task.isSpawned || !task.parent) return task.call?.result?.text;
  const [collector] = [...groupByCollector(task.parent)].find(([, children]) => children.includes(task)) ?? [];
  return collector && ("part" in collector ? collector.result?.text : collector.text);
}

function Result({ task }: { task: TaskState }): ReactNode {
  const { outcome, parent, call } = task;
  const label = parent && call ? `What ${parent.origin.member} received` : "Its result";
  const received = outcome && findReceivedText(task);
  return (
    <Scroller label={label} className="result">
      <h3 className="caption">{label}</h3>
      {call ? <Verbatim value={received} /> : <Answer value={outcome?.output} />}
      {!received && outcome?.reason && <p className="muted">{describeCause(outcome.reason)}</p>}
      {(!outcome || (call && !received)) && <p className="muted">Nothing yet.</p>}
      <Files files={outcome?.files} />
      <Commits commits={outcome?.commits} />
    </Scroller>
  );
}

/** In a fork: where it comes from, and whether this task was done there. */
function Lineage({ state: { start, tasks }, task }: { state: RunState; task: TaskState }): ReactNode {
  if (!start.fork) return null;
  const { run, task: at } = start.fork;
  const count = [...tasks.values()].filter(({ reusedFrom }) => reusedFrom).length;
  return (
    <p className="small muted" style={{ flexBasis: "100%" }}>
      Forked from <Link href={path`/runs/${run}?task=${at}`}>{run}</Link> at {at}, with {count}{" "}
      {count === 1 ? "task" : "tasks"} reused.{task.reusedFrom && " This one was not run again, and cost nothing."}
    </p>
  );
}

/** With none chosen, the view follows the work. */
function findActiveTask({ tasks }: RunState): TaskState | undefined {
  return unended(tasks.values()).find(({ children }) => unended(children).length === 0) ?? [...tasks.values()].at(-1);
}

function Pager({ tasks, at, choose }: { tasks: TaskState[]; at: number; choose(task?: TaskState): void }): ReactNode {
  const turn = (by: number) => () => choose(tasks.at((at + by) % tasks.length));
  return (
    <span className="row small muted">
      <IconButton icon={ChevronLeft} label="Previous task" onClick={turn(-1)} />
      {at + 1} of {tasks.length}
      <IconButton icon={ChevronRight} label="Next task" onClick={turn(1)} />
    </span>
  );
}

/** The team's picture, over one task's stream and its result. The chosen task is in the address. */
export function TeamView({ run, shape }: { run: LiveRun; shape: Shape }): ReactNode {
  const [search, setSearch] = useSearchParams();
  const { boxes, arrows, tasks } = drawTeam(shape, run);
  const task = run.state.tasks.get(search.get("task") ?? "") ?? findActiveTask(run.state);
  const box = task && findBoxId(shape, task);
  const siblings = tasks.get(box ?? "") ?? [];
  // On a small screen the pane is far below whatever chose its task.
  const pane = useRef<HTMLElement>(null);
  const reveal = (): void => pane.current?.scrollIntoView({ block: "nearest" });
  const named = search.get("task");
  useEffect(() => {
    const frame = requestAnimationFrame(() => named && pane.current?.scrollIntoView({ block: "nearest" }));
    return () => cancelAnimationFrame(frame);
  }, [named]);
  const choose = (chosen?: TaskState): void => {
    setSearch(chosen ? { task: chosen.origin.task } : {}, { replace: true });
    if (chosen) reveal();
  };
  const onSelect = (id: string | undefined): void => {
    const own = tasks.get(id ?? "") ?? [];
    if (id && own.length === 0) toast(`${boxes.find((one) => one.id === id)?.title} has no task in this run.`);
    else choose(unended(own)[0] ?? own.at(-1));
  };
  return (
    <div className="team-view">
      <Diagram label="The team" boxes={boxes} arrows={arrows} onSelect={onSelect} selected={box} />
      {task && (
        <section className="task-pane" aria-label="Task" ref={pane}>
          <header className="row">
            <h2>{getMemberPath(task).join(" › ")}</h2>
            <Status standing={getTaskStanding(run, task)} />
            {task.tool && <Badge>Tool step, with no model</Badge>}
            {task.reusedFrom && <Badge>Reused</Badge>}
            {siblings.length > 1 && <Pager tasks={siblings} at={siblings.indexOf(task)} choose={choose} />}
            <span className="grow" />
            <TaskControls run={run} task={task} />
            <Lineage state={run.state} task={task} />
          </header>
          <div key={task.origin.task} className="sides">
            <Scroller label={`The stream of ${task.origin.member}`} startsAtEnd={!task.outcome}>
              <h3 className="caption">Full stream</h3>
              <Stream run={run} task={task} />
            </Scroller>
            <Result task={task} />
          </div>
        </section>
      )}
    </div>
  );
}
