import { sha256 } from "../base/hash.ts";
import type { Team } from "../definitions/compile/team.ts";
import type { NotifyEvent, NotifyRule } from "../definitions/schemas/channels.ts";
import type { JournalEvent } from "../journal/events.ts";
import { isForStarter } from "../journal/events.ts";
import type { Encoder } from "../journal/journal.ts";
import type { Destination, Missed, NewNotification, Notice } from "../journal/notifications.ts";
import type { RunState } from "../journal/state.ts";
import { utcDay } from "../journal/store.ts";
import type { Outcome, Pending } from "../journal/values.ts";
import { findCurrentDeciders, findRefusal, joinTerms } from "../policy/deciders.ts";
import { type DailyCap, listDailyCaps } from "../policy/shared-caps.ts";
import type { Project } from "./project.ts";

// The process that makes a commit decides who is told of it, by the rules that it has then. So a notification is saved
// with its cause, and a new rule never reaches back into the past.

const NEARLY_SPENT = 0.8;
/** Summed floats drift. */
const ROUNDING = 1e-9;

/** The run that an event belongs to, as it was just before that event. */
interface Source {
  project: Project;
  state: RunState;
  team?: Team;
}

/** With an error, it stands for a person who cannot be reached. */
type Recipient = Destination & { error?: string };

/** `key` tells the notice from every other. */
function address(key: string, notice: Notice, recipients: Recipient[]): NewNotification[] {
  const about = {
    run: "run" in notice ? notice.run.id : null,
    pending: notice.kind === "pending" ? notice.pending : null,
    json: JSON.stringify(notice),
  };
  return recipients.map(({ channel, to, thread = "", error = null }) => {
    const id = `n_${sha256(JSON.stringify([key, channel, to, thread])).slice(0, 16)}`;
    return { id, channel, recipient: to, thread, error, ...about };
  });
}

function findRules({ catalog }: Project, event: NotifyEvent, team?: string): NotifyRule[] {
  const { notify = [] } = catalog.project.value;
  return notify.filter(
    ({ on, teams }) => on.includes(event) && (team === undefined || (teams?.includes(team) ?? true)),
  );
}

const listAddresses = ({ channel, to = [] }: NotifyRule): Recipient[] => [to].flat().map((to) => ({ channel, to }));

/** Those who may decide it, each at their own address. That nobody can be reached is itself put on record. */
function listDeciders(
  { catalog }: Project,
  team: Team | undefined,
  channel: string,
  pending: Pending,
  isLastResort: boolean,
): Recipient[] {
  const { people = {}, channels = {} } = catalog.project.value;
  const current = team ? findCurrentDeciders(catalog, team, pending) : {};
  // An error in the files holds decisions up until it is mended, and must not keep people from being asked.
  const terms = { ...joinTerms(catalog, pending, current), unread: undefined };
  const type = channels[channel]?.type;
  if ((terms.rules.length === 0 && !isLastResort) || !type) return [];
  const deciders = Object.entries(people).filter(
    ([name]) => !findRefusal(catalog, terms, { name, standing: "person" }),
  );
  const addresses = deciders.flatMap(([, person]) => person[type] ?? []);
  if (addresses.length > 0) return addresses.map((to) => ({ channel, to }));
  return [{ channel, to: "", error: `Nobody who may decide it has \`${type}\` under \`people\` in dept.yaml.` }];
}

function describeRun({ start: { run_id: id, name: team, caller }, definition }: RunState) {
  return { run: { id, team, caller }, definition };
}

function routePending({ project, state, team }: Source, pending: Pending, passed_rails?: boolean): NewNotification[] {
  const { name, reply_to } = state.start;
  const rules = findRules(project, "pending", name);
  // A pending that names nobody goes to all the people, unless it goes somewhere else.
  const isLastResort = !rules.some(({ to }) => to) && !(reply_to && pending.kind === "question");
  const recipients = rules.flatMap((rule) =>
    rule.to ? listAddresses(rule) : listDeciders(project, team, rule.channel, pending, isLastResort),
  );
  // Anyone may be reading a thread, so it is shown only what a caller is.
  if (reply_to && isForStarter(pending)) recipients.push(reply_to);
  return address(pending.id, { kind: "pending", pending: pending.id, passed_rails, ...describeRun(state) }, recipients);
}

function routeReply(state: RunState, key: string, outcome?: Outcome): NewNotification[] {
  const { reply_to } = state.start;
  return reply_to ? address(`reply ${key}`, { kind: "reply", outcome, ...describeRun(state) }, [reply_to]) : [];
}

function routeEnd({ project, state }: Source, key: string, outcome: Outcome): NewNotification[] {
  const { status, degraded, reason, gaps } = outcome;
  const kind = status === "completed" && degraded ? "degraded" : status;
  if (kind === "completed" || kind === "canceled") return [];
  const recipients = findRules(project, kind, state.start.name).flatMap(listAddresses);
  return address(key, { kind, outcome: { reason, gaps }, ...describeRun(state) }, recipients);
}

/** A pool is one day's, so each level is told once a day. It is told only if `share` of the cap is spent. */
function routeBudget(rules: NotifyRule[], cap: DailyCap, level: "nearly_spent" | "spent", share: number) {
  const { pool, caller, day, limit } = cap;
  const notice: Notice = { kind: "budget", level, caller, day, limit_usd: limit.value };
  const threshold = { pool, usd: limit.value * share - ROUNDING };
  return address(`${level} ${pool}`, notice, rules.flatMap(listAddresses)).map((one) => ({ ...one, threshold }));
}

/** A cap is also spent when what is left of it cannot cover a task's next reply. */
function routeSpending({ project, state }: Source, event: JournalEvent): NewNotification[] {
  const isCharge = (event.type === "model.replied" || event.type === "model.failed") && event.cost_usd > 0;
  const reason = event.type === "task.ended" || event.type === "run.ended" ? event.outcome.reason : undefined;
  const rules = isCharge || reason ? findRules(project, "budget", state.start.name) : [];
  if (rules.length === 0) return [];
  const caps = listDailyCaps(state).filter(({ day }) => day === utcDay(event.at));
  return caps.flatMap((cap) => {
    if (isCharge)
      return [...routeBudget(rules, cap, "nearly_spent", NEARLY_SPENT), ...routeBudget(rules, cap, "spent", 1)];
    return cap.hasRefused && cap.limit.code === reason?.code ? routeBudget(rules, cap, "spent", 0) : [];
  });
}

function routeEvent(source: Source, event: JournalEvent): NewNotification[] {
  const { project, state } = source;
  const { run_id, trial, reply_to } = state.start;
  if (trial || !(project.catalog.project.value.notify || reply_to)) return [];
  const key = `${run_id} ${event.id}`;
  if (event.type === "pending.opened") return routePending(source, event.pending, event.passed_rails);
  if (event.type === "run.waiting") {
    const asked = [...state.pendings.values()].filter(({ pending }) => !isForStarter(pending));
    // It goes by the newest, so it is said once for calls that wait together, and not again as each is decided.
    return asked.some(({ decision }) => !decision) ? routeReply(state, String(asked.at(-1)?.pending.id)) : [];
  }
  const spending = routeSpending(source, event);
  if (event.type !== "run.ended") return spending;
  return [...routeEnd(source, key, event.outcome), ...routeReply(state, key, event.outcome), ...spending];
}

/** Has each event of a run stored together with the notifications that it causes. They are made from the masked event. */
export function addNotifications(encode: Encoder, host: { project: Project }, state: RunState, team?: Team): Encoder {
  return (event) => {
    const encoded = encode(event);
    const notifications = routeEvent({ project: host.project, state, team }, encoded.event);
    return notifications.length > 0 ? { ...encoded, notifications } : encoded;
  };
}

/** `key` is the occurrence's or the delivery's own. Save the result in the write that records the miss. */
export function routeMissed(project: Project, missed: Omit<Missed, "kind">, key: string): NewNotification[] {
  const recipients = findRules(project, "missed", missed.team).flatMap(listAddresses);
  const notice: Notice = { kind: "missed", ...missed, cause: project.secrets().mask(missed.cause) };
  return address(`missed ${missed.trigger} ${key}`, notice, recipients);
}
