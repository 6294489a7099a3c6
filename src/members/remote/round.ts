import { getMessage } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { truncate } from "../../base/text.ts";
import { fill, parseVarName } from "../../definitions/expressions/template.ts";
import type { RemoteEnd } from "../../journal/events.ts";
import type { Notice } from "../../journal/state.ts";
import { Halt } from "../../policy/halt.ts";
import { passRails } from "../../policy/rails/rails.ts";
import { record } from "../../policy/task.ts";
import { traceFields } from "../../policy/trace-context.ts";
import { commitIntent } from "../../tools/effect.ts";
import type { Assignment } from "../assignment.ts";
import { connectToMember, getCardUrl } from "./connect.ts";
import { encodeFiles, storeFiles } from "./files.ts";
import { backOff, followAfterSend, lookUp, retryRead, sendAndRead, type Watcher } from "./follow.ts";
import { textPart } from "./parts.ts";
import type { Connected, OutgoingMessage } from "./peer.ts";
import { PeerError } from "./peer-error.ts";
import { RemoteReply } from "./reply.ts";
import { TaskTracker, type Update } from "./task-tracker.ts";

/** How long a send may go on after its task was stopped, to learn the id that a cancel or a later process needs. */
const GRACE_MS = { severed: 1000, other: 10_000 };
/** So that a peer cannot fill the journal. */
const MAX_HOLDS = 20;

/** A peer is sent only the vars that its file names. */
function renderMetadata({ member, run }: Assignment): OutgoingMessage["metadata"] {
  const templates = member.agent.remote?.vars;
  if (!templates) return undefined;
  const filled = (template: string) => fill(template, (name) => run.state.start.vars[parseVarName(name) ?? ""] ?? "");
  return { vars: Object.fromEntries(Object.entries(templates).map(([name, template]) => [name, filled(template)])) };
}

/** One message to a remote agent, and what comes of it, up to its answer or its next question. */
export class Round {
  readonly #task: Assignment;
  readonly #tracker: TaskTracker;
  #reply?: RemoteReply;
  #holds = 0;
  /** What went wrong, when the message is left in doubt. It may hold the peer's words. */
  loss?: string;

  constructor(task: Assignment) {
    const { taskId, rest } = task.state.remote ?? {};
    this.#task = task;
    this.#tracker = new TaskTracker(taskId, taskId && rest?.mark);
  }

  /** How the peer has said that its task ended, if it has. There is then nothing to cancel. */
  get end(): RemoteEnd | undefined {
    return this.#tracker.end;
  }

  get #messageId(): string {
    const { run, state } = this.#task;
    return `${run.state.start.run_id}-${sha256(`${state.origin.task} ${state.remote?.settled ?? 0}`).slice(0, 16)}`;
  }

  async #buildMessage(): Promise<OutgoingMessage> {
    const { state, member, earlier } = this.#task;
    const { kind, text, files } = state.history.at(-1) as Notice;
    const schema = kind !== "answer" && member.agent.output_schema;
    const form = schema ? `\n\nAnswer with only JSON that meets this schema:\n${JSON.stringify(schema)}` : "";
    const cardUrl = getCardUrl(member);
    const known = [...earlier, state].findLast(({ remote }) => remote?.contextId && remote.cardUrl === cardUrl);
    const parts = [textPart(text + form), ...(await encodeFiles(this.#task, files))];
    const ids = { messageId: this.#messageId, contextId: known?.remote?.contextId, taskId: state.remote?.taskId };
    return { ...ids, parts, metadata: renderMetadata(this.#task) };
  }

  /** Call once the peer is known to have the message. */
  #accept(): void {
    const { taskId: task_id, contextId: context_id } = this.#tracker;
    if (!task_id || this.#task.state.remote?.phase === "accepted") return;
    record(this.#task, { type: "remote.accepted", task_id, context_id });
  }

  async #hear(added: string | undefined, update: Update): Promise<void> {
    const task = this.#task;
    const tracker = this.#tracker;
    this.#reply?.progress(update);
    this.#reply?.hear(tracker.text, added);
    if (tracker.rest) return;
    const { said, isHeld: held } = tracker;
    if (held !== (task.state.remote?.isHeld ?? false) && this.#holds++ < MAX_HOLDS) {
      record(task, {
        type: "remote.held",
        held,
        text: held ? truncate(await passRails(task, "output", said), 2000) : "",
      });
    }
  }

  #watcher(): Watcher {
    const { signal } = this.#task.scope;
    return { tracker: this.#tracker, signal, onUpdate: (added, update) => this.#hear(added, update) };
  }

  /** The intent is on disk before the message leaves. */
  async #sendOnce(connected: Connected): Promise<PeerError | undefined> {
    const task = this.#task;
    const { run, scope, member } = task;
    const outgoing = await this.#buildMessage();
    scope.signal.throwIfAborted();
    await commitIntent(task, { type: "remote.sending", message_id: outgoing.messageId, card_url: getCardUrl(member) });

    const cut = new AbortController();
    const timers: NodeJS.Timeout[] = [];
    const stop = (): void => {
      const graceMs = this.#tracker.taskId ? 0 : GRACE_MS[run.severed.aborted ? "severed" : "other"];
      timers.push(setTimeout(() => cut.abort(), graceMs));
    };
    const signals = [scope.signal, run.severed];
    for (const signal of signals) signal.addEventListener("abort", stop);
    if (scope.signal.aborted) cut.abort();
    const onUpdate: Watcher["onUpdate"] = (added, update) => {
      this.#accept();
      if (!this.#tracker.rest) scope.signal.throwIfAborted();
      return this.#hear(added, update);
    };
    try {
      return await sendAndRead(connected, outgoing, { tracker: this.#tracker, signal: cut.signal, onUpdate });
    } finally {
      // An answer that is refused may still have named a task, which can then be canceled.
      if (!outgoing.taskId) this.#accept();
      for (const timer of timers) clearTimeout(timer);
      for (const signal of signals) signal.removeEventListener("abort", stop);
    }
  }

  /**
   * False when the message is in doubt. One to a task that exists never is, since that task can be asked whether it
   * has the message. Asking first also gives the artifacts of its earlier rounds.
   */
  async #send(connected: Connected): Promise<boolean> {
    const task = this.#task;
    const tracker = this.#tracker;
    for (let failures = 1; ; failures++) {
      if (tracker.taskId) {
        await lookUp(connected, this.#watcher());
        if (tracker.hasTaken(this.#messageId)) return true;
      }
      const error = await this.#sendOnce(connected);
      if (tracker.reply || task.state.remote?.phase === "accepted") return true;
      const { message, circumstances } = error ?? new PeerError("it sent no answer", { isOutcomeUnknown: true });
      if (circumstances.isOutcomeUnknown && !tracker.taskId) {
        this.loss = message;
        return false;
      }
      if (!circumstances.isOutcomeUnknown) record(task, { type: "remote.unsent" });
      task.scope.signal.throwIfAborted();
      const { isOutcomeUnknown, isUntouched } = circumstances;
      const isRetryable = tracker.taskId ? circumstances.isRetryable || isOutcomeUnknown : isUntouched;
      await backOff(new PeerError(message, { ...circumstances, isRetryable }), failures, task.scope.signal);
    }
  }

  async #finish(reply: RemoteReply): Promise<void> {
    const task = this.#task;
    const tracker = this.#tracker;
    const { rest: state = "failed", said, answer, contextId } = tracker;
    const isDone = state === "completed";
    await reply.finish(answer, {
      state,
      context_id: contextId || undefined,
      text: isDone ? "" : await passRails(task, "output", said),
      mark: state === "input_required" ? tracker.mark : undefined,
      degraded: (isDone && tracker.metadata?.degraded === true) || undefined,
      files: isDone ? await storeFiles(task, tracker.files) : undefined,
    });
  }

  /** Leaves in the journal a reply, or a message in doubt. Else it throws. */
  async play(): Promise<void> {
    const task = this.#task;
    const { scope, state, member, run } = task;
    await scope.hold();
    const trace = traceFields(run, `task ${state.origin.task}`);
    const connected = await retryRead(scope.signal, (signal) => connectToMember(member, run, signal, trace));
    const reply = new RemoteReply(task);
    this.#reply = reply;
    try {
      if (state.remote?.phase !== "accepted" && !(await this.#send(connected))) {
        return reply.drop("no answer came back", "lost");
      }
      this.#accept();
      await followAfterSend(connected, this.#watcher());
      await this.#finish(reply);
    } catch (error) {
      // A PeerError may hold the peer's words, which have not passed the rails yet.
      const isOwn = !(error instanceof PeerError);
      reply.drop(isOwn ? getMessage(error) : "the exchange failed", error instanceof Halt || !isOwn ? "end" : "lost");
      throw error;
    }
  }
}
