import type { EventBody, JournalEvent, Origin, Outcome, Pending, Reason } from "./events.ts";
import {
  ANY_KEY,
  COMMIT,
  ENDING,
  EXACT,
  type Exemption,
  type Exemptions,
  FILE,
  OUTCOME,
  PART,
  PENDING,
  REASON,
  RESULT,
  TOKEN,
} from "./exempt.ts";

/** Gives the parts of a reason and of a pending that an API client may see. */
export interface Redactor {
  reason(reason: Reason): object;
  pending(pending: Pending): object;
}

/** An event with no traits is masked throughout, is hidden from API clients, notifies nobody, and is copied by forks. */
interface Traits<Event, Exempt> {
  /** The fields that are not masked. */
  exempt: Exempt;
  /** What an API client sees beside the event's id, time, type and origin. It must hold no text that skipped the rails. */
  showClient?(event: Event, redact: Redactor): object;
  /** The run's subscribers are notified of it. */
  notifies?: true;
  /** A fork never copies it. No pending is copied, so that an old decision cannot answer for a fork. */
  skippedByForks?: true;
}

type EventType = EventBody["type"];
type Body<Type extends EventType> = Extract<EventBody, { type: Type }>;
type Row<Type extends EventType> = Traits<Body<Type>, Exemptions<Omit<Body<Type>, "type" | keyof Origin>>>;

const showNothingMore = (): object => ({});

function showStatus({ status, degraded, reason }: Outcome, redact: Redactor): object {
  return { status, degraded, reason: reason && redact.reason(reason) };
}

const LIMITS = { [ANY_KEY]: EXACT } as const;
const REOPENING = { task: EXACT, redo: EXACT } as const;
const CHARGE = { message: EXACT, usage: {}, cost_basis: EXACT } as const;

const TRAITS: { [Type in EventType]: Row<Type> } = {
  "run.started": {
    exempt: {
      run_id: EXACT,
      context_id: EXACT,
      name: EXACT,
      definition: EXACT,
      vars: { [ANY_KEY]: {} },
      model: EXACT,
      limits: LIMITS,
      timezone: EXACT,
      host_models: EXACT,
      files: FILE,
      caller: EXACT,
      started_by: EXACT,
      request: { via: EXACT, key: EXACT, digest: EXACT, message_id: TOKEN, trace: { traceparent: EXACT } },
      trial: {
        of: EXACT,
        reach: EXACT,
        stubs: { [ANY_KEY]: { member: EXACT, call: EXACT } },
        memories: { [ANY_KEY]: {} },
      },
      fork: { run: EXACT, task: EXACT, family: EXACT, lacks_files: EXACT },
      ledger: EXACT,
      chat: { turn: EXACT, with_notes: EXACT },
      trail: { heard: EXACT },
      reply_to: { channel: EXACT, to: EXACT, thread: EXACT },
    },
    showClient: showNothingMore,
  },
  "run.waiting": { exempt: {}, showClient: showNothingMore, notifies: true },
  "run.changed": { exempt: { limits: LIMITS, definition: EXACT, lacks_files: EXACT } },
  "run.reopened": { exempt: { cause: EXACT, started_by: EXACT, tasks: REOPENING }, showClient: showNothingMore },
  "run.set_aside": {
    exempt: {
      spent: {},
      spent_by: { member: EXACT },
      writes: { key: EXACT, task: EXACT, member: EXACT, tool: TOKEN, outcome: EXACT },
    },
    skippedByForks: true,
  },
  "run.ended": {
    exempt: { outcome: OUTCOME },
    showClient: ({ outcome }, redact) => ({
      outcome: { ...showStatus(outcome, redact), output: outcome.output, files: outcome.files },
    }),
    notifies: true,
  },
  "step.ended": { exempt: { step: EXACT, status: EXACT, reason: REASON } },

  "task.started": {
    exempt: { thread: EXACT, follows: EXACT, call: EXACT, builds_on: EXACT, caller: EXACT, tool: TOKEN },
    showClient: showNothingMore,
  },
  "task.recalled": { exempt: { memories: EXACT } },
  "task.paused": { exempt: { children: EXACT }, showClient: showNothingMore },
  "task.retried": { exempt: { tasks: REOPENING } },
  "task.noted": { exempt: { mail: EXACT } },
  "task.canceling": { exempt: { mail: EXACT } },
  "task.told": { exempt: { kind: EXACT, files: FILE, limit: REASON, replaces: { model: EXACT, files: EXACT } } },
  "task.delivering": { exempt: { calls: PART, answer: { files: FILE, same_as: EXACT } } },
  "task.calling": { exempt: { calls: PART } },
  "task.ended": {
    exempt: { outcome: OUTCOME },
    showClient: ({ outcome }, redact) => ({ outcome: showStatus(outcome, redact) }),
  },

  "model.waiting": { exempt: { model: EXACT }, skippedByForks: true },
  "model.requested": {
    exempt: { message: EXACT, agent: EXACT, callers: EXACT, model: EXACT, reserved: {}, shown: { [ANY_KEY]: EXACT } },
  },
  "model.replied": {
    exempt: {
      ...CHARGE,
      parts: PART,
      finish: EXACT,
      limit: REASON,
      remote: { state: EXACT, context_id: TOKEN, mark: EXACT, files: FILE },
      summary: { carried: { calls: TOKEN, files: FILE, commits: COMMIT, open: EXACT } },
    },
    showClient: ({ message, parts }) => ({ message, calls: parts.filter(({ type }) => type === "call").length }),
  },
  "model.failed": {
    exempt: { ...CHARGE, next: EXACT, no_summary: EXACT },
    showClient: ({ message, next }) => ({ message, next }),
  },

  "tool.started": {
    exempt: { call: EXACT, tool: TOKEN, effect: EXACT, target: EXACT },
    showClient: ({ call, tool }) => ({ call, tool }),
  },
  "tool.checked": { exempt: { call: EXACT, tool: TOKEN }, skippedByForks: true },
  "tool.unsent": { exempt: { call: EXACT } },
  "tool.took": { exempt: { call: EXACT, files: { [ANY_KEY]: FILE } } },
  "tool.ended": {
    exempt: { call: EXACT, tool: TOKEN, result: RESULT },
    // The name in a refused call can be anything that the model wrote.
    showClient: ({ call, tool, result }) => ({ call, tool: result.refused ? undefined : tool }),
  },

  "pending.opened": {
    exempt: { call: EXACT, subject: EXACT, pending: PENDING },
    showClient: ({ pending }, redact) => ({ pending: redact.pending(pending) }),
    notifies: true,
    skippedByForks: true,
  },
  "pending.closed": {
    exempt: {
      pending_id: EXACT,
      decision: {
        verdict: EXACT,
        by: EXACT,
        via: EXACT,
        at: EXACT,
        request: { method: EXACT },
        covers: EXACT,
        message_id: TOKEN,
      },
      after_end: { status: EXACT },
    },
    showClient: ({ pending_id, decision }) => ({ pending_id, decision: { verdict: decision.verdict } }),
    skippedByForks: true,
  },
  "approval.refused": { exempt: { mail: EXACT, pending_id: EXACT, by: EXACT }, skippedByForks: true },
  "rail.blocked": { exempt: {} },

  "remote.sending": { exempt: { message_id: EXACT, card_url: EXACT } },
  "remote.unsent": { exempt: {} },
  "remote.accepted": { exempt: { task_id: TOKEN, context_id: TOKEN } },
  "remote.held": { exempt: {} },
  "remote.left": { exempt: { ends: ENDING, state: EXACT } },

  "coding.prompted": { exempt: { program: EXACT, session: TOKEN } },
  "coding.answered": { exempt: { call: EXACT, subject: EXACT } },
  "coding.spent": { exempt: { message: EXACT } },
  "coding.lost": { exempt: {} },
  "coding.stopped": { exempt: { stop_reason: EXACT } },
};

/** What every event has. */
const ENVELOPE = { type: EXACT, task: EXACT, parent: EXACT, member: EXACT, reused: EXACT } as const;

export function getTraits({ type }: EventBody): Traits<EventBody, Record<string, Exemption | undefined>> {
  // A newer Dept may have stored a type that this one does not know.
  return TRAITS[type] ?? { exempt: {} };
}

export function getExemption(event: EventBody): Exemption {
  return { ...getTraits(event).exempt, ...ENVELOPE };
}

/** A subscription falls due in the very commit that stores such an event, so no crash can lose the notification. */
export function isNotifiable(event: JournalEvent): boolean {
  return getTraits(event).notifies === true;
}
