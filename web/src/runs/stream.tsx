import { Check, FlaskConical, LoaderCircle, Minus, X } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { Link } from "wouter";
import { parseIfJson } from "../../../src/base/exact-numbers.ts";
import { wasStubbed } from "../../../src/engine/stubbed.ts";
import { type JournalEvent, joinText, type NoticeKind } from "../../../src/journal/events.ts";
import type { CallState, RunState, TaskState } from "../../../src/journal/state.ts";
import { Button } from "../ui/buttons.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Badge } from "../ui/states.tsx";
import { Files, Verbatim } from "./content.tsx";
import type { LiveRun, OpenReply } from "./feed.ts";
import { describeMemoryCall } from "./memory-calls.ts";
import { describeActivity } from "./status.tsx";
import { remarkOn, STUBBED, summariseArguments, untagged } from "./words.ts";

/** How many of a task's latest events are drawn before the reader asks for more. */
const PAGE = 120;
const NOTICES: Partial<Record<NoticeKind, string>> = { brief: "Brief", note: "A person's note", answer: "An answer" };

/** Calls that Dept wrote, and no model. */
const holdsOwnCalls = (event: JournalEvent) => event.type === "task.delivering" || event.type === "task.calling";

function Words({ text, reasoning }: OpenReply): ReactNode {
  return (
    <>
      {reasoning && (
        <details className="small muted">
          <summary>Reasoning</summary>
          <Verbatim value={reasoning} />
        </details>
      )}
      {text.trim() && <Markdown text={untagged(text)} />}
    </>
  );
}

interface Setting {
  state: RunState;
  isOver: boolean;
}

function Call({ call, state, isOver }: Setting & { call: CallState }): ReactNode {
  const { part, result } = call;
  const isStubbed = wasStubbed(state, call);
  const memory = describeMemoryCall(call);
  const changed = call.pendings.findLast(({ decision }) => decision?.arguments)?.decision?.arguments;
  const sent = useMemo(() => changed ?? parseIfJson(part.input), [changed, part.input]);
  const [isOpen, setOpen] = useState(false);
  const Icon = isStubbed ? FlaskConical : result ? (result.ok ? Check : X) : isOver ? Minus : LoaderCircle;
  const outcome = !result ? "no result" : result.ok ? "succeeded" : result.refused ? "refused" : "failed";
  return (
    <details className="outlined call" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary data-tone={isStubbed ? "warning" : result ? (result.ok ? "good" : "bad") : "neutral"}>
        <Icon className={Icon === LoaderCircle ? "spin toned" : "toned"} />
        <code>{part.tool}</code>
        {isStubbed ? (
          <Badge tone="warning">{STUBBED}</Badge>
        ) : (
          <span className={result?.ok === false ? "toned small" : "unseen"}>{outcome}</span>
        )}
        <span className="muted clipped">{memory ?? summariseArguments(sent)}</span>
        {changed && <Badge tone="warning">Changed by a person</Badge>}
      </summary>
      {isOpen && (
        <div className="stack tight">
          {memory && (
            <p className="small muted">
              A run holds only the ids of notes. <Link href="/memories">Their text is in Memories.</Link>
            </p>
          )}
          <p className="caption">{changed ? "Arguments, as the model wrote them" : "Arguments"}</p>
          <pre>{part.input}</pre>
          {changed && <p className="caption">As they were approved</p>}
          {changed && <pre>{JSON.stringify(changed)}</pre>}
          {result && (
            <p className="caption">
              {isStubbed ? "What stood in for its result" : "Result"}
              {result.rule && `, by ${result.rule}`}
            </p>
          )}
          {result && <pre>{result.text}</pre>}
          {result?.note && <pre>{result.note}</pre>}
        </div>
      )}
    </details>
  );
}

function Entry({ event, calls, ...setting }: Setting & { event: JournalEvent; calls: CallState[] }): ReactNode {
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
  if (event.type === "model.replied" || holdsOwnCalls(event)) {
    const parts = event.type === "model.replied" ? event.parts : [];
    return (
      <div className="reply stack tight">
        <Words text={joinText(parts)} reasoning={joinText(parts, "reasoning")} />
        {calls.map((call) => (
          <Call key={call.key} call={call} {...setting} />
        ))}
      </div>
    );
  }
  const remark = remarkOn(event, setting.state);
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
  const turns = events.filter((event) => (event.type === "model.replied" && !event.summary) || holdsOwnCalls(event));
  const listCalls = (event: JournalEvent): CallState[] =>
    (event.type === "model.replied" ? event.parts : holdsOwnCalls(event) ? event.calls : [])
      .filter(({ type }) => type === "call")
      .flatMap((_part, index) => run.state.calls.get(`${id}/${turns.indexOf(event) + 1}.${index + 1}`) ?? []);
  const open = run.open.get(id);
  const isOver = task.outcome !== undefined || run.state.status === "waiting" || run.obstacles?.interrupted === true;
  return (
    <>
      {events.length > shown && <Button label="Show earlier" onClick={() => setShown(shown + PAGE)} />}
      {events.slice(-shown).map((event) => (
        <Entry key={event.id} event={event} calls={listCalls(event)} state={run.state} isOver={isOver} />
      ))}
      {open && (
        <div className="reply stack tight">
          <Words {...open} />
        </div>
      )}
      {!task.outcome && <p className="small muted">{`${task.origin.member}: ${describeActivity(run, task)}…`}</p>}
    </>
  );
}
