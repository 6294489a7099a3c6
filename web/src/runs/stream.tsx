import { Check, LoaderCircle, Minus, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type JournalEvent, type NoticeKind, textOf } from "../../../src/journal/events.ts";
import type { CallState, TaskState } from "../../../src/journal/state.ts";
import { Markdown } from "../ui/markdown.tsx";
import { Files, Verbatim } from "./content.tsx";
import type { LiveRun, OpenReply } from "./feed.ts";
import { activityOf } from "./status.tsx";
import { remarkOn, untagged } from "./words.ts";

/** How many of a task's latest events are drawn before the reader asks for more. */
const PAGE = 120;
const NOTICES: Partial<Record<NoticeKind, string>> = { brief: "Brief", note: "A person's note", answer: "An answer" };

function Words({ text, reasoning }: OpenReply): ReactNode {
  return (
    <>
      {reasoning && (
        <details className="reasoning">
          <summary>Reasoning</summary>
          <Verbatim value={reasoning} />
        </details>
      )}
      {text.trim() && <Markdown text={untagged(text)} />}
    </>
  );
}

function Call({ call: { part, result }, isOver }: { call: CallState; isOver: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const Icon = result ? (result.ok ? Check : X) : isOver ? Minus : LoaderCircle;
  const outcome = !result ? "no result" : result.ok ? "succeeded" : result.refused ? "refused" : "failed";
  return (
    <details className="call" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary data-tone={result ? (result.ok ? "good" : "bad") : "neutral"}>
        <Icon className={Icon === LoaderCircle ? "spin toned" : "toned"} />
        <code>{part.tool}</code>
        <span className={result?.ok === false ? "toned small" : "unseen"}>{outcome}</span>
        <span className="mono muted clipped">{part.input.slice(0, 200)}</span>
      </summary>
      {isOpen && (
        <div className="stack tight">
          <p className="caption">Arguments</p>
          <pre>{part.input}</pre>
          {result && <p className="caption">Result{result.rule && `, by ${result.rule}`}</p>}
          {result && <pre>{result.text}</pre>}
        </div>
      )}
    </details>
  );
}

function Entry({ event, calls, isOver }: { event: JournalEvent; calls: CallState[]; isOver: boolean }): ReactNode {
  if (event.type === "task.told") {
    return (
      <div className="told stack tight">
        <p className="caption">{NOTICES[event.kind] ?? "From Dept"}</p>
        <Verbatim value={event.text} />
        <Files files={event.files} />
      </div>
    );
  }
  if (event.type === "model.replied" && event.summary) {
    return (
      <details className="told">
        <summary>It summarised its history, to make room</summary>
        <Verbatim value={event.summary.text || "The summary is empty, or hidden by its rails."} />
      </details>
    );
  }
  if (event.type === "model.replied") {
    return (
      <div className="reply stack tight">
        <Words text={textOf(event.parts)} reasoning={textOf(event.parts, "reasoning")} />
        {calls.map((call) => (
          <Call key={call.key} {...{ call, isOver }} />
        ))}
      </div>
    );
  }
  const remark = remarkOn(event);
  return (
    <>
      {event.type === "model.failed" && event.next === "end" && <Words text={event.text} reasoning="" />}
      {remark && (
        <p className="small toned" data-tone={remark.tone ?? "neutral"}>
          {remark.text}
        </p>
      )}
    </>
  );
}

/** All that one task was told, wrote and called, down to the reply that it is writing. */
export function Stream({ run, task }: { run: LiveRun; task: TaskState }): ReactNode {
  const [shown, setShown] = useState(PAGE);
  const { task: id } = task.origin;
  const events = run.byTask.get(id) ?? [];
  const turns = events.filter((event) => event.type === "model.replied" && !event.summary);
  const callsIn = (event: JournalEvent): CallState[] =>
    (event.type === "model.replied" ? event.parts : [])
      .filter(({ type }) => type === "call")
      .flatMap((_part, index) => run.state.calls.get(`${id}/${turns.indexOf(event) + 1}.${index + 1}`) ?? []);
  const open = run.open.get(id);
  const isOver = task.outcome !== undefined || run.state.status === "waiting";
  return (
    <>
      {events.length > shown && (
        <button type="button" onClick={() => setShown(shown + PAGE)}>
          Show earlier
        </button>
      )}
      {events.slice(-shown).map((event) => (
        <Entry key={event.id} event={event} calls={callsIn(event)} isOver={isOver} />
      ))}
      {open && (
        <div className="reply stack tight">
          <Words {...open} />
        </div>
      )}
      {!task.outcome && <p className="small muted">{`${task.origin.member}: ${activityOf(run, task)}…`}</p>}
    </>
  );
}
