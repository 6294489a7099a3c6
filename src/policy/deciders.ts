import type { Catalog } from "../definitions/catalog.ts";
import type { Team } from "../definitions/compile/team.ts";
import {
  type Deciders,
  findLikelyPerson,
  findStepDeciders,
  findToolDeciders,
  listNamedPeople,
  readDeciders,
} from "../definitions/people.ts";
import type { Ask, Pending } from "../journal/events.ts";

/** Someone who wants to decide. */
export interface Decider {
  name: string;
  /**
   * The `operator` is at the command line. A `person` is known to be who they say: by a token from the command line, by
   * a channel, or by the word of the program that holds the project. Anyone else is `unproven`.
   */
  standing: "operator" | "person" | "unproven";
}

/** A member's question is for whoever it talks to, and a sign-in is a slot's. Neither is about a tool's call. */
const isAboutCall = ({ kind, step }: Ask): boolean => !step && (kind === "approval" || kind === "outcome_unknown");

/** Who may decide a member's pending, by the files that its run keeps. */
export function findPinnedDeciders(team: Team | undefined, alias: string, ask: Ask): Deciders | undefined {
  const member = team?.members.get(alias);
  return member && isAboutCall(ask) ? findToolDeciders(member, ask.tool) : undefined;
}

/** What today's files say of a pending. `unread` is a file of its that has errors, and may say more. */
export interface CurrentDeciders {
  deciders?: Deciders;
  unread?: string;
}

export function findCurrentDeciders(catalog: Catalog, team: Team, pending: Pending): CurrentDeciders {
  const { step, member, path, tool } = pending;
  const findUnread = (slug: string): CurrentDeciders => ({ unread: catalog.files.get(slug)?.file });
  if (step) {
    const { name } = team.departments.get(path.at(-2) ?? "")?.team ?? team;
    const department = catalog.departments.get(name)?.value;
    return department ? { deciders: findStepDeciders(department.orchestration?.steps, step) } : findUnread(name);
  }
  if (!isAboutCall(pending)) return {};
  const slug = team.members.get(member)?.slug ?? member;
  const agent = catalog.agents.get(slug)?.value;
  return agent ? { deciders: findToolDeciders({ agent, slug, kits: catalog.kits }, tool) } : findUnread(slug);
}

/** All that limits who may decide one pending. Gates only tighten, so a person must pass each of the `rules`. */
export interface DecisionTerms {
  rules: Deciders[];
  starters: string[];
  unread?: string;
}

export function joinTerms(catalog: Catalog, pending: Pending, current: CurrentDeciders): DecisionTerms {
  const { project, problems } = catalog;
  const rules = [readDeciders(pending), current.deciders].filter((rule) => rule !== undefined);
  // Earlier settings stay in force while dept.yaml has errors, and it may be that someone was being removed.
  const isStale =
    rules.length > 0 && problems.some(({ file, severity }) => file === project.file && severity === "error");
  return { rules, starters: pending.started_by ?? [], unread: isStale ? project.file : current.unread };
}

/** Why this person may not decide, as a cause and a remedy, or nothing if they may. */
export function findRefusal(
  { project: { file, value } }: Catalog,
  { rules, starters, unread }: DecisionTerms,
  { name, standing }: Decider,
): [cause: string, remedy: string] | undefined {
  if (unread) {
    return [
      `${unread} has an error, so who may decide this is not known.`,
      "Have it corrected: `dept check` names it.",
    ];
  }
  const { people } = value;
  const isOwnRun = starters.some((starter) => findLikelyPerson(people, starter) === name);
  for (const { by, self } of rules) {
    const named = listNamedPeople(people, by);
    const who = by.join(" or ");
    if (named.length === 0) {
      return [
        `This is for ${who}, which stands for nobody in ${file} now.`,
        "The operator can decide it at the command line.",
      ];
    }
    if (!named.includes(name))
      return [`Only ${who} may decide this.`, "Leave it to them, or to the operator at the command line."];
    if (standing === "unproven") {
      const cause = `This token was not made at the command line, so it does not stand for ${name}.`;
      return [cause, `Ask the operator for one from \`dept tokens create ${name}\`.`];
    }
    if (isOwnRun && !self)
      return [
        `${name} started this run, or made the token that did, so someone else must decide.`,
        `Leave it to another of ${who}.`,
      ];
  }
  return undefined;
}
