import { setTimeout as sleep } from "node:timers/promises";
import { isCancel, select, settings, text } from "@clack/prompts";
import { DeptError, getMessage } from "../base/errors.ts";
import { spellOut } from "../base/text.ts";
import type { Choice } from "../engine/decide.ts";
import type { Run } from "../engine/handle.ts";
import type { Pending } from "../journal/events.ts";
import type { OperatorClient } from "../service/service.ts";
import { exactJson, note, sanitize, warn } from "./output.ts";
import { setArguments } from "./set-arguments.ts";
import { paint } from "./terminal.ts";
import { describePending } from "./views/describe.ts";

/** A prompt takes no key until the keyboard has been still for this long. */
const STILL_MS = 300;
const POLL_MS = 200;
const CTRL_C = 3;
const CTRL_D = 4;
const LATER = { value: "later", label: "Decide later" } as const;

// Only the arrow keys move a choice, so no word that is typed can select one.
for (const letter of "hjkl") settings.aliases.delete(letter);

type Prompt = { output: NodeJS.WriteStream; signal: AbortSignal };

/** With `also`, it holds for those other approvals too, which the person has been shown. */
type Answer = Choice & { also?: Pending[] };

function showPending(pending: Pending): void {
  const [title = "", ...details] = describePending(pending).map(sanitize);
  process.stderr.write(`\n${paint("yellow", `◆ ${title}`)}\n${details.map((line) => `  ${line}\n`).join("")}`);
}

async function askReason(prompt: Prompt): Promise<Choice | undefined> {
  const reason = await text({ ...prompt, message: "Why not?", placeholder: "Optional: the model is told" });
  return isCancel(reason) ? undefined : { verdict: "denied", text: reason || undefined };
}

async function askChanges(pending: Pending, prompt: Prompt): Promise<Choice | undefined> {
  for (let changed = pending.arguments; ; ) {
    const findFault = (typed = ""): string | undefined => {
      try {
        return void (typed && setArguments(changed, [typed]));
      } catch (error) {
        return getMessage(error).replace("\n", " ");
      }
    };
    const setting = await text({ ...prompt, message: "What changes?", placeholder: "name=value", validate: findFault });
    if (isCancel(setting) || !setting) return undefined;
    changed = setArguments(changed, [setting]);
    note(spellOut(`Arguments: ${exactJson(changed)}`));
    const options = [
      LATER,
      { value: "approve", label: "Approve, with these" },
      { value: "more", label: "Change more" },
    ];
    const choice = await select({ ...prompt, message: "Make the changed call?", options });
    if (choice !== "more") return choice === "approve" ? { verdict: "approved", arguments: changed } : undefined;
  }
}

async function askTogether(also: Pending[], prompt: Prompt): Promise<Answer | undefined> {
  for (const other of also) showPending(other);
  const all = `all ${also.length + 1}`;
  const options = [LATER, { value: "approve", label: `Approve ${all}` }, { value: "deny", label: `Deny ${all}` }];
  const choice = await select({ ...prompt, message: `Make ${all} of these?`, options });
  if (choice === "approve") return { verdict: "approved", also };
  const denial = choice === "deny" ? await askReason(prompt) : undefined;
  return denial && { ...denial, also };
}

/**
 * Each gives nothing when the person leaves it for later, which is what Enter alone does. `others` are the run's other
 * approvals that wait.
 */
const PROMPTS: Record<
  Pending["kind"],
  (pending: Pending, prompt: Prompt, others: Pending[]) => Promise<Answer | undefined>
> = {
  async approval(pending, prompt, others) {
    const options = [
      LATER,
      { value: "approve", label: "Approve, once" },
      { value: "deny", label: "Deny" },
      ...(pending.input_schema ? [{ value: "change", label: "Change its arguments" }] : []),
      ...(others.length > 0
        ? [{ value: "together", label: `Show all ${others.length + 1} that wait, to decide them together` }]
        : []),
    ];
    const choice = await select({
      ...prompt,
      message: pending.step ? "Approve this step?" : "Make this call?",
      options,
    });
    if (choice === "approve") return { verdict: "approved" };
    if (choice === "change") return askChanges(pending, prompt);
    if (choice === "together") return askTogether(others, prompt);
    return choice === "deny" ? askReason(prompt) : undefined;
  },
  async question(_pending, prompt) {
    const answer = await text({ ...prompt, message: "Your answer", placeholder: "Leave it empty to decide later" });
    return isCancel(answer) || !answer?.trim() ? undefined : { verdict: "answered", text: answer };
  },
  async outcome_unknown({ run_ended }, prompt) {
    const retry = { value: "retry", label: "Send it again", hint: "it may then happen twice" } as const;
    const choice = await select<"later" | "done" | "failed" | "retry">({
      ...prompt,
      message: "What became of it?",
      options: [
        LATER,
        { value: "done", label: "It happened" },
        { value: "failed", label: "It did not happen" },
        ...(run_ended ? [] : [retry]),
      ],
    });
    return isCancel(choice) || choice === "later" ? undefined : { verdict: choice };
  },
  async sign_in(_pending, prompt) {
    const options = [LATER, { value: "signed_in", label: "Sign in" }, { value: "denied", label: "Go on without it" }];
    const choice = await select({ ...prompt, message: "Sign in now?", options });
    return choice === "signed_in" || choice === "denied" ? { verdict: choice } : undefined;
  },
};

/** Reads the keyboard until the prompt ends. Raw mode turns Ctrl-C into a key, so it is passed on as the signal. */
function watchKeys(dismiss: () => void): { stillness(signal: AbortSignal): Promise<void>; stop(): void } {
  const { stdin } = process;
  let lastKeyAt = performance.now();
  const onKeys = (keys: Buffer): void => {
    lastKeyAt = performance.now();
    if (keys.includes(CTRL_C)) process.emit("SIGINT", "SIGINT");
    else if (keys.includes(CTRL_D)) dismiss();
  };
  stdin.setRawMode(true).on("data", onKeys).on("end", dismiss).resume();
  return {
    async stillness(signal) {
      // The second look comes after the event loop has read whatever was waiting, however late the timer was.
      for (
        let looks = 0;
        looks < 2 && !signal.aborted;
        looks = performance.now() - lastKeyAt < STILL_MS ? 0 : looks + 1
      ) {
        await sleep(20);
      }
    },
    stop: () => void stdin.off("data", onKeys).off("end", dismiss).setRawMode(false).pause(),
  };
}

export async function isOpen(operator: OperatorClient, { id, run_id }: Pending): Promise<boolean> {
  return (await operator.pendings.list({ run: run_id })).pending.some((open) => open.id === id);
}

async function choose(operator: OperatorClient, pending: Pending, stop: AbortSignal): Promise<Answer | undefined> {
  const dismissal = new AbortController();
  const { signal } = dismissal;
  let isOver = false;
  const dismiss = (): void => void (isOver || dismissal.abort());
  const poll = setInterval(() => isOpen(operator, pending).then((open) => open || dismiss(), dismiss), POLL_MS);
  stop.addEventListener("abort", dismiss);
  const keys = watchKeys(dismiss);
  try {
    await keys.stillness(signal);
    const open = signal.aborted ? [] : await operator.pendings.listAll(pending.run_id);
    const others = open.filter(({ id, kind }) => kind === "approval" && id !== pending.id);
    return signal.aborted
      ? undefined
      : await PROMPTS[pending.kind](pending, { output: process.stderr, signal }, others);
  } finally {
    isOver = true;
    keys.stop();
    stop.removeEventListener("abort", dismiss);
    clearInterval(poll);
  }
}

/** Gives nothing when every pending that it is about had been settled already. */
async function recordAnswer(
  operator: OperatorClient,
  pending: Pending,
  { also = [], ...choice }: Answer,
): Promise<Run | undefined> {
  let run: Run | undefined;
  for (const { id } of [pending, ...also]) {
    try {
      run = await operator.pendings.decide(id, choice);
    } catch (error) {
      if (!(error instanceof DeptError) || error.code !== "conflict") throw error;
      if (also.length > 0) note(error.summary);
    }
  }
  return run;
}

/** Asks the person at the terminal. Gives the run as their decision left it, or nothing when they made none. */
export async function ask(operator: OperatorClient, pending: Pending, stop: AbortSignal): Promise<Run | undefined> {
  showPending(pending);
  const decision = await choose(operator, pending, stop);
  if (stop.aborted) return undefined;
  if (decision?.verdict === "signed_in" && pending.sign_in) {
    const { signInAtTerminal } = await import("./sign-in/terminal.ts");
    const signedIn = await signInAtTerminal(operator, pending.sign_in, {
      opensBrowser: true,
      signal: stop,
      show: note,
    }).catch((error) => {
      if (!stop.aborted) warn([getMessage(error)]);
    });
    return signedIn?.runs.find(({ id }) => id === pending.run_id);
  }
  try {
    const run = decision && (await recordAnswer(operator, pending, decision));
    if (run) return run;
  } catch (error) {
    if (!(decision?.arguments && error instanceof DeptError && error.code === "usage")) throw error;
    warn([error.summary]);
    return ask(operator, pending, stop);
  }
  if (await isOpen(operator, pending)) return undefined;
  const hasExpired = pending.expires_at !== undefined && Date.parse(pending.expires_at) <= Date.now();
  note(hasExpired ? `${pending.id} has expired.` : `${pending.id} was settled elsewhere.`);
  // An expiry has no process behind it that would drive the run on.
  return hasExpired ? operator.runs.resume(pending.run_id) : undefined;
}
