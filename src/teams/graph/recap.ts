import { truncate } from "../../base/text.ts";
import { keepNewestCommits } from "../../journal/commits.ts";
import { findRecap } from "../../journal/conversation.ts";
import type { Commit, Reason, RunStatus, Summary } from "../../journal/events.ts";
import type { TaskState } from "../../journal/state.ts";
import { formatOutput } from "../../members/answer.ts";
import type { Assignment } from "../../members/assignment.ts";
import { askForSummaries } from "../../members/model-call/ask-model.ts";
import { canSummarise, countFitting, takeChunk } from "../../members/request/compaction.ts";
import { measurePassages } from "../../members/request/fit.ts";
import { describeLateEnd, LEFT_OUT, MAX_OPEN } from "../../members/request/past.ts";
import type { Compaction, PreparedRequest } from "../../members/request/prepare.ts";
import { findRefusedEntry, REFUSED } from "../../members/request/refused-turns.ts";
import type { Passage } from "../../members/request/transcript.ts";
import { toPassage } from "../../members/request/transcript.ts";
import { Halt } from "../../policy/halt.ts";
import { passRails } from "../../policy/rails/rails.ts";
import { section } from "./settled.ts";

const MAX_EXCHANGES = 20;
const EXCHANGES_KEPT = 5;
const MAX_BYTES = 80_000;
/** With no summary to be had, this many of the newest are given, each cut to its share of the room. */
const EXCHANGES_CUT = 10;
const WITHHELD = "[Left out: a guardrail blocked it.]";

/** An earlier request in the same conversation, and how it fared. */
export interface EarlierRequest {
  run: string;
  input: unknown;
  status: RunStatus;
  output: unknown;
  reason?: Reason;
  commits?: Commit[];
  /** The tasks of its steps, one of which may have summarised the exchanges before it. */
  steps: TaskState[];
}

/** A request that a rail blocked, or a provider refused, would fail every brief that quoted it. */
function quoteRequest({ input, reason, steps }: EarlierRequest): string {
  if (reason?.code === "guardrail" && reason.message.includes("The input of ")) return WITHHELD;
  return steps.some((step) => findRefusedEntry(step) === 0) ? REFUSED : formatOutput(input);
}

function quoteAnswer({ status, output }: EarlierRequest): string {
  if (status === "completed") return formatOutput(output);
  return `[No answer: this request is ${status === "waiting" ? "waiting for a person" : status}.]`;
}

function quote(exchange: EarlierRequest, length = Number.POSITIVE_INFINITY): string {
  const cut = (text: string): string => (text.length > length ? `${truncate(text, length)} [cut]` : text);
  const request = quoteRequest(exchange);
  const answer = quoteAnswer(exchange);
  return `${section("earlier_request", cut(request))}\n\n${section("earlier_answer", cut(answer))}`;
}

const toQuotedPassage = (exchange: EarlierRequest): Passage => toPassage(quote(exchange));
const isUnfinished = ({ status }: EarlierRequest): boolean => status === "waiting" || status === "working";

/**
 * What the steps of a pipeline or a workflow are told of its earlier requests and answers. When those no longer fit a
 * step's brief, that step's model first summarises the oldest, for it and for every step and run after it.
 */
export class Recap {
  readonly #exchanges: EarlierRequest[];
  readonly #listSteps: () => TaskState[];
  readonly #isCut: boolean;
  /** The least room that any step so far has had. */
  #maxBytes = MAX_BYTES;
  #queue: Promise<void> = Promise.resolve();

  constructor(exchanges: EarlierRequest[], listSteps: () => TaskState[], isCut: boolean) {
    this.#exchanges = exchanges;
    this.#listSteps = listSteps;
    this.#isCut = isCut;
  }

  #divide(): { summary?: Summary; open: EarlierRequest[]; kept: EarlierRequest[] } {
    const recaps = [...this.#exchanges.map(({ steps }) => findRecap(steps)), findRecap(this.#listSteps())];
    const at = recaps.findLastIndex((recap) => recap);
    const summary = recaps[at];
    const from = Math.max(0, at - (summary?.keeps ?? 0));
    const open = this.#exchanges.slice(0, from).filter(({ run }) => summary?.carried?.open?.includes(run));
    return { summary, open, kept: this.#exchanges.slice(from) };
  }

  #fits(kept: EarlierRequest[]): boolean {
    return kept.length <= MAX_EXCHANGES && measurePassages(kept.map(toQuotedPassage)) <= this.#maxBytes;
  }

  #describeSummary(): string[] {
    const { summary, open } = this.#divide();
    const ended = open
      .filter((one) => !isUnfinished(one))
      .map((one) => describeLateEnd(quoteRequest(one), quoteAnswer(one)));
    return summary ? [section("summary_of_earlier_requests", [summary.text, ...ended].join("\n"))] : [];
  }

  sections(): string[] {
    const { summary, kept } = this.#divide();
    const fits = this.#fits(kept);
    const given = fits ? kept : kept.slice(-EXCHANGES_CUT);
    const length = fits ? undefined : Math.floor(this.#maxBytes / given.length / 2);
    const isShort = this.#isCut || summary?.carried?.lost || given.length < kept.length;
    return [...(isShort ? [LEFT_OUT] : []), ...this.#describeSummary(), ...given.map((one) => quote(one, length))];
  }

  async #plan(
    task: Assignment,
    prepared: PreparedRequest,
    passed: Map<EarlierRequest, Passage>,
  ): Promise<Compaction | undefined> {
    const lengths = task.member.rails.flatMap(({ input }) => input?.max_length ?? []);
    const shares = [prepared.room.bytes / 3, prepared.allowance.past / 4, ...lengths.map((length) => length / 3)];
    this.#maxBytes = Math.max(0, Math.min(this.#maxBytes, ...shares));
    const { summary, open, kept } = this.#divide();
    if (kept.length === 0 || this.#fits(kept) || !canSummarise(task, prepared)) return undefined;
    if (this.#listSteps().some(({ attempts }) => attempts.gaveNoSummary)) return undefined;

    const latest = kept.slice(1).slice(-EXCHANGES_KEPT).reverse();
    const staying = countFitting(latest.map(toQuotedPassage), this.#maxBytes / 2);
    const going = kept.slice(0, kept.length - staying);
    for (const one of going) passed.set(one, passed.get(one) ?? (await passInputRails(task, quote(one))));
    const lead = await Promise.all(this.#describeSummary().map((text) => passInputRails(task, text)));
    const turns = going.map((one) => passed.get(one) as Passage);
    const { passages, count, into } = takeChunk(lead, turns, summary?.into ?? 0, prepared);
    const covered = [...open, ...kept.slice(0, count)];
    const carried = {
      commits: keepNewestCommits(summary?.carried?.commits, ...covered.map(({ commits }) => commits)),
      open: covered.flatMap((one) => (isUnfinished(one) ? one.run : [])).slice(-MAX_OPEN),
      lost: summary?.carried?.lost || this.#isCut || undefined,
    };
    return { passages, summary: { covers: 0, keeps: kept.length - count, into, carried, of_requests: true } };
  }

  /** Call before a step's brief is written. Steps that start together take turns, so that nothing is summarised twice. */
  async makeRoom(task: Assignment): Promise<void> {
    const passed = new Map<EarlierRequest, Passage>();
    const turn = task.scope
      .queued(this.#queue)
      .then(() => askForSummaries(task, (prepared) => this.#plan(task, prepared, passed)));
    this.#queue = Promise.allSettled([this.#queue, turn]).then(() => {});
    await turn;
  }
}

/** The model is shown nothing that its brief could not hold. What a rail blocks is left out, and stops no later run. */
async function passInputRails(task: Assignment, text: string): Promise<Passage> {
  const rails = task.member.rails.map((set) => ({
    ...set,
    input: set.input && { ...set.input, max_length: undefined },
  }));
  try {
    return toPassage(await passRails({ ...task, member: { ...task.member, rails } }, "input", text));
  } catch (error) {
    if (error instanceof Halt && error.reason.code === "guardrail") return toPassage(WITHHELD);
    throw error;
  }
}
