import { setTimeout as sleep } from "node:timers/promises";
import type { ModalView } from "@slack/web-api";
import { DeptError, isStoreError } from "../../../base/errors.ts";
import { findSlackPerson } from "../../../definitions/people.ts";
import type { Choice } from "../../../engine/decide.ts";
import type { PendingItem, Receipt } from "../channel.ts";
import { showAsToCaller } from "../thread-view.ts";
import { describeDecision } from "../wording.ts";
import { digestMessage, shorten, toArguments } from "./blocks.ts";
import { type Action, listActions } from "./card.ts";
import type { Reception } from "./host.ts";
import { drawNotice, REVIEW } from "./messages.ts";
import {
  ANSWER_FIELD,
  drawAnswerForm,
  drawChangeForm,
  drawNoticeModal,
  drawReview,
  readChanges,
  readInput,
} from "./modals.ts";
import type { Click, Submission } from "./payloads.ts";

/** A card is in Slack a moment before its receipt is in the store. */
const RECEIPT_WAITS_MS = [0, 50, 200, 750];
const MAX_ERROR_CHARS = 1000;

const VERDICTS = { approve: "approved", deny: "denied", done: "done", failed: "failed", retry: "retry" } as const;
const FORMS = { change: drawChangeForm, answer: drawAnswerForm };

/** Its words are for the person who clicked. */
const isRefusal = (error: unknown): error is DeptError => error instanceof DeptError && !isStoreError(error);

function forbid(summary: string, remedy: string): never {
  throw new DeptError("forbidden", summary, remedy);
}

/** Whoever starts a run from a thread may answer its questions, as a caller may. Any other decider is in `people`. */
async function findDecider({ worker }: Reception, user: string, item: PendingItem) {
  const { pending } = item;
  await worker.refresh();
  const person = findSlackPerson(worker.project.catalog.project.value.people, user);
  if (person) return { name: person, item };
  const [start] = pending.kind === "question" ? await worker.store.read(pending.run_id, 0, 1) : [];
  if (start?.type === "run.started" && start.reply_to && start.vars.user === user) {
    return { name: `slack:${user}`, item: showAsToCaller(item) };
  }
  const remedy = `Whoever runs Dept can add you to \`people\` in dept.yaml, with \`slack: ${user}\`.`;
  forbid("You are not among the people who may decide this.", remedy);
}

/** Gives the pending, and a way to decide it as this user. Throws unless it is open, and they may do this with it. */
async function admit(reception: Reception, user: string, id: string, action: string) {
  const whole = (await reception.readPending(id)) ?? forbid("That request is gone.", "Its run has been pruned.");
  const { name, item } = await findDecider(reception, user, whole);
  if (item.decision) {
    throw new DeptError("conflict", `This is already settled: ${describeDecision(item.decision)}.`);
  }
  const pendings = reception.actAs(name);
  await pendings.requireDecider(id);
  if (action !== REVIEW && !listActions(item).includes(action as Action)) {
    forbid("That cannot be done with this request in Slack.", "Use the web UI or the command line.");
  }
  return { item, decide: (choice: Choice) => pendings.decide(id, choice) };
}

/** An agent that holds the bot's token can post a look-alike, but cannot put its receipt in the store. */
async function requireReceipt({ worker }: Reception, { actions: [{ value }], container }: Click): Promise<Receipt> {
  const { channel_id: channel, message_ts: ts } = container;
  for (const waitMs of RECEIPT_WAITS_MS) {
    if (waitMs > 0) await sleep(waitMs);
    const sent = await worker.store.notifications.listAbout(value);
    const found = sent.find(({ receipt }) => ts && receipt?.ts === ts && receipt.channel === channel)?.receipt;
    if (found) return found;
  }
  const remedy = "Use the card that Dept posted for this request, or the web UI.";
  forbid("Dept has no record of posting this card, so the click decided nothing.", remedy);
}

async function showModal({ call }: Reception, { view: open, trigger_id }: Click, view: ModalView): Promise<void> {
  if (open) await call((client) => client.views.update({ view_id: open.id, view }));
  else await call((client) => client.views.open({ trigger_id, view }));
}

async function actOnClick(reception: Reception, click: Click): Promise<void> {
  const [{ action_id: action, value: id }] = click.actions;
  const receipt = click.view ? undefined : await requireReceipt(reception, click);
  const { item, decide } = await admit(reception, click.user.id, id, action);
  if (action === REVIEW) return showModal(reception, click, drawReview(item));
  // The same token can edit a real card, so that it shows another request or swaps its buttons.
  if (receipt && receipt.digest !== digestMessage(click.message)) {
    const notice = "That card is not as Dept posted it, so your click decided nothing. This is the real request.";
    return showModal(reception, click, drawReview(item, notice));
  }
  if (action === "change" || action === "answer") return showModal(reception, click, FORMS[action](item));
  const verdict = VERDICTS[action as keyof typeof VERDICTS];
  await decide({ verdict });
  if (click.view) await showModal(reception, click, drawReview({ ...item, decision: { verdict } }));
}

/** Resolves once the decision is stored, or its user has been told privately why there is none. */
export async function handleClick(reception: Reception, click: Click): Promise<void> {
  const { user, container, view } = click;
  try {
    await actOnClick(reception, click);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const [{ value: pending }] = click.actions;
    reception.log.info({ pending, user: user.id, cause: error.summary }, "click refused");
    const notice = drawNotice(error.message);
    if (view) return showModal(reception, click, drawNoticeModal(error.message));
    const place = { channel: container.channel_id ?? user.id, user: user.id, thread_ts: findThread(click) };
    await reception.call((client) => client.chat.postEphemeral({ ...place, ...toArguments(notice) }));
  }
}

/** A message with replies has a `thread_ts` too, which is its own. */
const findThread = ({ message, container }: Click): string | undefined =>
  message?.thread_ts === container.message_ts ? undefined : message?.thread_ts;

/** Gives what Slack is to do with the modal: close it, or keep it open and say what was refused. */
export async function handleSubmission(reception: Reception, { user, view }: Submission): Promise<object | undefined> {
  const inputs = view.state.values;
  let field = Object.keys(inputs)[0];
  try {
    const { item, decide } = await admit(reception, user.id, view.private_metadata, view.callback_id);
    if (view.callback_id === "answer") await decide({ verdict: "answered", text: readInput(inputs, ANSWER_FIELD) });
    if (view.callback_id !== "change") return undefined;
    const { changes, errors, first } = readChanges(item, inputs);
    if (Object.keys(errors).length > 0) return { response_action: "errors", errors };
    field = first ?? field;
    await decide({ verdict: "approved", arguments: first ? changes : undefined });
    return undefined;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    if (!field) return { response_action: "update", view: drawNoticeModal(error.message) };
    return { response_action: "errors", errors: { [field]: shorten(error.message, MAX_ERROR_CHARS) } };
  }
}
