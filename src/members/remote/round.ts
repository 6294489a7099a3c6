import { messageOf } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { head } from "../../base/text.ts";
import { fill, varNameOf } from "../../definitions/expressions/template.ts";
import type { RemoteEnd } from "../../journal/events.ts";
import type { Notice } from "../../journal/state.ts";
import { Halt } from "../../policy/halt.ts";
import { passRails } from "../../policy/rails.ts";
import { record } from "../../policy/task.ts";
import { traceFields } from "../../policy/trace-context.ts";
import { commit } from "../../tools/effect.ts";
import type { Assignment } from "../request.ts";
import { filesIn, filesOut } from "./files.ts";
import { backOff, deliver, followOn, lookUp, patiently, type Watcher } from "./follow.ts";
import { textPart } from "./parts.ts";
import type { Connected, Letter } from "./peer.ts";
import { PeerError } from "./peer-error.ts";
import { Picture, type Update } from "./picture.ts";
import { cardUrlOf, reach } from "./reach.ts";
import { Reply } from "./reply.ts";

/** How long a send may go on after its task was stopped, to learn the id that a cancel or a later process needs. */
const GRACE_MS = { severed: 1000, other: 10_000 };
/** So that a peer cannot fill the journal. */
const MAX_HOLDS = 20;

/** A peer is sent only the vars that its file names. */
function metadataOf({ member, run }: Assignment): Letter["metadata"] {
  const templates = member.agent.remote?.vars;
  if (!templates) return undefined;
  const filled = (template: string) => fill(template, (name) => run.state.start.vars[varNameOf(name) ?? ""] ?? "");
  return { vars: Object.fromEntries(Object.entries(templates).map(([name, template]) => [name, filled(template)])) };
}

/** One message to a remote agent, and what comes of it, up to its answer or its next question. */
export class Round {
  readonly #task: Assignment;
  readonly #picture: Picture;
  #reply?: Reply;
  #holds = 0;
  /** What went wrong, when the message is left in doubt. It may hold the peer's words. */
  loss?: string;

  constructor(task: Assignment) {
    const { taskId, rest } = task.state.remote ?? {};
    this.#task = task;
    this.#picture = new Picture(taskId, taskId && rest?.mark);
  }

  /** How the peer has said that its task ended, if it has. There is then nothing to cancel. */
  get end(): RemoteEnd | undefined {
    return this.#picture.end;
  }

  get #messageId(): string {
    const { run, state } = this.#task;
    return `${run.state.start.run_id}-${sha256(`${state.origin.task} ${state.remote?.settled ?? 0}`).slice(0, 16)}`;
  }

  async #letter(): Promise<Letter> {
    const { state, member, earlier } = this.#task;
    const { kind, text, files } = state.history.at(-1) as Notice;
    const schema = kind !== "answer" && member.agent.output_schema;
    const form = schema ? `\n\nAnswer with only JSON that meets this schema:\n${JSON.stringify(schema)}` : "";
    const known = [...earlier, state].findLast(
      ({ remote }) => remote?.contextId && remote.cardUrl === cardUrlOf(member),
    );
    const parts = [textPart(text + form), ...(await filesOut(this.#task, files))];
    const ids = { messageId: this.#messageId, contextId: known?.remote?.contextId, taskId: state.remote?.taskId };
    return { ...ids, parts, metadata: metadataOf(this.#task) };
  }

  /** Call once the peer is known to have the message. */
  #accept(): void {
    const { taskId: task_id, contextId: context_id } = this.#picture;
    if (!task_id || this.#task.state.remote?.phase === "accepted") return;
    record(this.#task, { type: "remote.accepted", task_id, context_id });
  }

  async #hear(added: string | undefined, update: Update): Promise<void> {
    const [task, picture] = [this.#task, this.#picture];
    this.#reply?.hear(picture.text, added);
    if (picture.rest) return;
    const { said, isHeld: held } = picture;
    if (held !== (task.state.remote?.isHeld ?? false) && this.#holds++ < MAX_HOLDS) {
      record(task, { type: "remote.held", held, text: held ? head(await passRails(task, "output", said), 2000) : "" });
    }
    this.#reply?.progress(update);
  }

  #watcher(): Watcher {
    const { signal } = this.#task.scope;
    return { picture: this.#picture, signal, onUpdate: (added, update) => this.#hear(added, update) };
  }

  /** The intent is on disk before the message leaves. */
  async #sendOnce(connected: Connected): Promise<PeerError | undefined> {
    const task = this.#task;
    const { run, scope, member } = task;
    const letter = await this.#letter();
    scope.signal.throwIfAborted();
    await commit(task, { type: "remote.sending", message_id: letter.messageId, card_url: cardUrlOf(member) });

    const cut = new AbortController();
    const timers: NodeJS.Timeout[] = [];
    const stop = (): void => {
      const graceMs = this.#picture.taskId ? 0 : GRACE_MS[run.severed.aborted ? "severed" : "other"];
      timers.push(setTimeout(() => cut.abort(), graceMs));
    };
    const signals = [scope.signal, run.severed];
    for (const signal of signals) signal.addEventListener("abort", stop);
    if (scope.signal.aborted) cut.abort();
    const onUpdate: Watcher["onUpdate"] = (added, update) => {
      this.#accept();
      if (!this.#picture.rest) scope.signal.throwIfAborted();
      return this.#hear(added, update);
    };
    try {
      return await deliver(connected, letter, { picture: this.#picture, signal: cut.signal, onUpdate });
    } finally {
      // An answer that is refused may still have named a task, which can then be canceled.
      if (!letter.taskId) this.#accept();
      for (const timer of timers) clearTimeout(timer);
      for (const signal of signals) signal.removeEventListener("abort", stop);
    }
  }

  /**
   * False when the message is in doubt. One to a task that exists never is, since that task can be asked whether it
   * has the message. Asking first also gives the artifacts of its earlier rounds.
   */
  async #send(connected: Connected): Promise<boolean> {
    const [task, picture] = [this.#task, this.#picture];
    for (let failures = 1; ; failures++) {
      if (picture.taskId) {
        await lookUp(connected, this.#watcher());
        if (picture.hasTaken(this.#messageId)) return true;
      }
      const error = await this.#sendOnce(connected);
      if (picture.reply || task.state.remote?.phase === "accepted") return true;
      const { message, circumstances } = error ?? new PeerError("it sent no answer", { inDoubt: true });
      if (circumstances.inDoubt && !picture.taskId) {
        this.loss = message;
        return false;
      }
      if (!circumstances.inDoubt) record(task, { type: "remote.unsent" });
      task.scope.signal.throwIfAborted();
      const isTransient = picture.taskId
        ? circumstances.isTransient || circumstances.inDoubt
        : circumstances.isUntouched;
      await backOff(new PeerError(message, { ...circumstances, isTransient }), failures, task.scope.signal);
    }
  }

  async #finish(reply: Reply): Promise<void> {
    const [task, picture] = [this.#task, this.#picture];
    const { rest: state = "failed", said, answer, contextId } = picture;
    const isDone = state === "completed";
    await reply.finish(answer, {
      state,
      context_id: contextId || undefined,
      text: isDone ? "" : await passRails(task, "output", said),
      mark: state === "input_required" ? picture.mark : undefined,
      degraded: (isDone && picture.metadata?.degraded === true) || undefined,
      files: isDone ? await filesIn(task, picture.files) : undefined,
    });
  }

  /** Leaves in the journal a reply, or a message in doubt. Else it throws. */
  async play(): Promise<void> {
    const task = this.#task;
    const { scope, state, member, run } = task;
    await scope.hold();
    const trace = traceFields(run, `task ${state.origin.task}`);
    const connected = await patiently(scope.signal, (signal) => reach(member, run, signal, trace));
    const reply = new Reply(task);
    this.#reply = reply;
    try {
      if (state.remote?.phase !== "accepted" && !(await this.#send(connected))) {
        return reply.drop("no answer came back", "lost");
      }
      this.#accept();
      await followOn(connected, this.#watcher());
      await this.#finish(reply);
    } catch (error) {
      // A PeerError may hold the peer's words, which have not passed the rails yet.
      const isOwn = !(error instanceof PeerError);
      reply.drop(isOwn ? messageOf(error) : "the exchange failed", error instanceof Halt || !isOwn ? "end" : "lost");
      throw error;
    }
  }
}
