import { refuse } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { getMember, listStarters, type Member, type Team } from "../definitions/compile/team.ts";
import type { Step } from "../definitions/schemas/orchestration.ts";
import type { RunState, TaskState } from "../journal/state.ts";
import type { Secrets } from "../net/secrets.ts";
import { holdsPhrase } from "../policy/rails/deny-stage.ts";
import { redactPii } from "../policy/rails/pii/redact.ts";
import { cleanValue } from "../policy/rails/values.ts";
import type { Worker } from "./worker.ts";

// What people send is stored before any member reads it. So whatever its reader's input rails would redact is
// redacted here, on the way in.

const findFirstMembers = (steps: Step[]): string[] =>
  steps.flatMap((step) => (step.depends_on?.length ? [] : (step.member ?? findFirstMembers(step.steps ?? []))));

/** The members that a request reaches first. */
export function findReaders(team: Team): Member[] {
  const first = team.driver.kind === "graph" ? findFirstMembers(team.driver.steps) : [];
  return (first.length > 0 ? first : listStarters(team)).map((alias) => getMember(team, alias));
}

/** The members that read what is said to a task. What a person tells a step counts as a part of the request. */
function findTaskReaders(team: Team, { origin, parent }: TaskState): Member[] {
  const member = team.members.get(origin.member);
  const department = team.departments.get(origin.member) ?? (parent && team.departments.get(parent.origin.member));
  return member ? [member] : findReaders(department?.team ?? team);
}

export const redactsInput = (readers: Member[]): boolean =>
  readers.some(({ rails }) => rails.some(({ input }) => input?.redact_pii));

/** A denied phrase can be a part of what is redacted, such as "@rival.com". The rail would never see that. */
function refuseHiddenPhrases(readers: Member[], text: string, redacted: string): void {
  for (const { input } of readers.flatMap(({ rails }) => rails)) {
    if (input?.deny && holdsPhrase(input.deny, text) && !holdsPhrase(input.deny, redacted)) {
      refuse("The text was blocked by guardrails.input.deny.", "Leave out the personal details.");
    }
  }
}

/** Secrets go first, since redacting a part of one would leave the rest unmasked. */
export function cleanText(readers: Member[], secrets: Secrets, text: string): string {
  const masked = secrets.mask(text);
  const redacted = redactsInput(readers) ? redactPii(masked) : masked;
  if (redacted !== masked) refuseHiddenPhrases(readers, masked, redacted);
  return redacted;
}

export function cleanInput(team: Team, secrets: Secrets, input: unknown): unknown {
  const readers = findReaders(team);
  return redactsInput(readers) ? cleanValue(input, (text) => cleanText(readers, secrets, text)) : input;
}

/**
 * What to hash of a request, to know it again. A hash of all of it would let anyone with the store test guesses at a card
 * number. Twelve bits tell nearly all requests apart, and leave a great many guesses standing.
 */
export function blurForDigest(team: Team | undefined, text: string): string {
  const redacted = team && redactsInput(findReaders(team)) ? redactPii(text) : text;
  return redacted === text ? text : redacted + sha256(text).slice(0, 3);
}

/** For the brief that a fork gives one task. */
export const cleanBrief = (team: Team, secrets: Secrets, task: TaskState, text: string): string =>
  cleanText(findTaskReaders(team, task), secrets, text);

/** For an answer, a reason or a note that a person gives one task of a run. */
export async function cleanTaskText(worker: Worker, state: RunState, task: TaskState, text: string): Promise<string> {
  const team = await worker.loadPinnedTeam(state);
  await worker.learnTokens();
  return cleanBrief(team, worker.project.secrets(team), task, text);
}
