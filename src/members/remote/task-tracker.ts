import type { TaskStatus } from "@a2a-js/sdk";
import { type Artifact, type Message, type Part, type StreamResponse, type Task, TaskState } from "@a2a-js/sdk";
import { sha256 } from "../../base/hash.ts";
import { MAX_PROMPT_BYTES } from "../../base/input-limits.ts";
import type { RemoteEnd, RemoteRest } from "../../journal/events.ts";
import { isFile, isThought, joinPartText } from "./parts.ts";
import { PeerError } from "./peer-error.ts";

export type Update = NonNullable<StreamResponse["payload"]>;

const MAX_ID_LENGTH = 1024;
const MAX_ARTIFACTS = 1000;

const RESTS: Partial<Record<TaskState, RemoteRest["state"]>> = {
  [TaskState.TASK_STATE_COMPLETED]: "completed",
  [TaskState.TASK_STATE_INPUT_REQUIRED]: "input_required",
  [TaskState.TASK_STATE_FAILED]: "failed",
  [TaskState.TASK_STATE_REJECTED]: "rejected",
  [TaskState.TASK_STATE_CANCELED]: "canceled",
};

export function toUpdate(answer: Task | Message): Update {
  return "messageId" in answer ? { $case: "message", value: answer } : { $case: "task", value: answer };
}

function checkId(id: unknown): string {
  if (typeof id === "string" && id.length <= MAX_ID_LENGTH) return id;
  const message = `it gave an id that is not text of at most ${MAX_ID_LENGTH} characters`;
  throw new PeerError(message, { isOutcomeUnknown: true });
}

/** A remote task as it stands, put together from its snapshots and its updates. */
export class TaskTracker {
  taskId: string;
  contextId = "";
  status?: TaskStatus;
  /** The peer's whole answer, when it made no task. */
  reply?: Message;
  metadata?: Task["metadata"];
  /** The text of the artifacts. */
  text = "";
  readonly artifacts = new Map<string, Artifact>();
  /** An artifact was replaced since the last snapshot. The SDK reads every piece so, when it speaks 0.3 over REST. */
  isUnsure = false;
  #newest?: Artifact;
  #answered?: string;
  #messageIds: string[] = [];

  /** `answered` is the mark of a question that has its answer, though a snapshot may show it for a while yet. */
  constructor(taskId = "", answered?: string) {
    this.taskId = taskId;
    this.#answered = answered;
  }

  get mark(): string {
    return sha256(`${this.status?.message?.messageId || this.status?.timestamp} ${this.said}`).slice(0, 16);
  }

  get rest(): RemoteRest["state"] | undefined {
    if (this.reply) return "completed";
    return this.status && !this.isBehind ? RESTS[this.status.state] : undefined;
  }

  /** How it has ended for good, if it has. */
  get end(): RemoteEnd | undefined {
    const { rest } = this;
    return rest === "input_required" ? undefined : rest;
  }

  /** Only `hasTaken` reads a history, which holds every file that was sent. */
  get needsHistory(): boolean {
    return this.#answered !== undefined;
  }

  get isHeld(): boolean {
    return this.status?.state === TaskState.TASK_STATE_AUTH_REQUIRED;
  }

  /** The words that go with the state. */
  get said(): string {
    return joinPartText((this.reply ?? this.status?.message)?.parts).trim();
  }

  /** Its artifacts, or the last words of a task that completed with none. */
  get answer(): string {
    return this.rest === "completed" && !this.text.trim() ? this.text + this.said : this.text;
  }

  get files(): Part[] {
    const last = this.reply ?? this.status?.message;
    return [...this.artifacts.values(), ...(last ? [last] : [])].flatMap(({ parts }) => parts.filter(isFile));
  }

  /** It still shows the question that has been answered. */
  get isBehind(): boolean {
    return this.status?.state === TaskState.TASK_STATE_INPUT_REQUIRED && this.mark === this.#answered;
  }

  /** False only when the task still asks the question that this message answers, and has no record of it. */
  hasTaken(messageId: string): boolean {
    return !this.isBehind || this.#messageIds.includes(messageId);
  }

  /** Gives the text that the update has put at the end, or nothing when it may have changed what was there. */
  apply(update: Update): string | undefined {
    const { value } = update;
    const taskId = checkId(("taskId" in value ? value.taskId : value.id) ?? "");
    if (this.taskId && taskId && taskId !== this.taskId) throw new PeerError("it answered about another task");
    this.contextId ||= checkId(value.contextId ?? "");
    if (update.$case !== "message") this.taskId ||= taskId;
    const added = this.#take(update);
    if (added === undefined) this.text = this.#joinArtifacts();
    else this.text += added;
    if (Math.max(this.text.length, this.said.length) > MAX_PROMPT_BYTES || this.artifacts.size > MAX_ARTIFACTS) {
      const limits = `${MAX_PROMPT_BYTES} characters or ${MAX_ARTIFACTS} artifacts`;
      throw new PeerError(`its answer has more than ${limits}`);
    }
    return added;
  }

  #joinArtifacts(): string {
    const texts = [...this.artifacts.values()].map(({ parts }) => joinPartText(parts));
    return texts.filter(Boolean).join("\n\n");
  }

  #take({ $case, value }: Update): string | undefined {
    if ($case === "message") this.reply = value;
    else if ($case === "artifactUpdate") return value.artifact ? this.#add(value.artifact, value.append) : "";
    else Object.assign(this, { status: value.status, metadata: value.metadata });
    // Once the task has moved, whatever it asks is a new question, even one with the same mark.
    if ($case === "statusUpdate" || this.status?.state === TaskState.TASK_STATE_WORKING) this.#answered = undefined;
    if ($case !== "task") return "";
    this.#messageIds = (value.history ?? []).map(({ messageId }) => messageId);
    this.artifacts.clear();
    for (const artifact of value.artifacts ?? []) this.#add(artifact, false);
    this.isUnsure = false;
    return undefined;
  }

  #add(artifact: Artifact, append: boolean): string | undefined {
    const parts = artifact.parts.filter((part) => !isThought(part));
    const known = this.artifacts.get(artifact.artifactId);
    if (!known || !append) {
      this.isUnsure ||= known !== undefined;
      const copy = { ...artifact, parts };
      this.artifacts.set(artifact.artifactId, copy);
      if (!known || known === this.#newest) this.#newest = copy;
      return undefined;
    }
    const isAtEnd = known === this.#newest && known.parts.some((part) => joinPartText([part]));
    for (const part of parts) known.parts.push(part);
    return isAtEnd ? joinPartText(parts) : undefined;
  }
}
