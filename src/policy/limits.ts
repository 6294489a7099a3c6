import { DeptError } from "../definitions/errors.ts";
import { limits as limitsSchema, type WrittenLimits } from "../definitions/schemas/common.ts";
import { suggest } from "../definitions/suggest.ts";
import type { Member, Team } from "../definitions/team.ts";
import type { LimitOverrides, Reason } from "../journal/events.ts";
import { Halt } from "./halt.ts";
import type { Deadline } from "./scope.ts";

export type RunSetting = keyof WrittenLimits;

const DEFAULTS: Record<RunSetting, number> = {
  max_budget_usd: 5,
  max_tokens: 2_000_000,
  timeout_secs: 1800,
  max_hops: 32,
  max_depth: 4,
  max_concurrent: 8,
  max_turns: 20,
  max_no_progress: 3,
};
const DEFAULT_OUTPUT_TOKENS = 8192;
const MEMBER_SETTINGS = ["max_turns", "timeout_secs", "max_budget_usd", "max_output_tokens"] as const;
type MemberSetting = (typeof MEMBER_SETTINGS)[number];

/** These are shared by the whole tree, so a caller cannot work around a callee that met one. */
const RUN_WIDE = ["max_budget_usd", "max_daily_usd", "max_tokens", "timeout_secs", "max_hops", "max_depth"];

export interface Limit {
  code: string;
  /** The key that raises it. */
  setting: string;
  value: number;
}

/** The limits in force for one run: flags, over the department, over the project, over the defaults. */
export class Limits {
  readonly #team: Team;
  readonly #overrides: LimitOverrides;
  readonly daily?: Limit;

  constructor(team: Team, overrides: LimitOverrides, maxDailyUsd?: number) {
    this.#team = team;
    this.#overrides = overrides;
    if (maxDailyUsd !== undefined) this.daily = { code: "max_daily_usd", setting: "max_daily_usd", value: maxDailyUsd };
  }

  ofRun(code: RunSetting): Limit {
    return { code, setting: code, value: this.#overrides[code] ?? this.#team.limits[code] ?? DEFAULTS[code] };
  }

  ofMember({ alias, terms, agent }: Member, code: MemberSetting): Limit | undefined {
    const setting = `${alias}.${code}`;
    const written = code === "max_output_tokens" ? (agent[code] ?? DEFAULT_OUTPUT_TOKENS) : terms[code];
    const value = this.#overrides[setting] ?? written;
    return value === undefined ? undefined : { code, setting, value };
  }

  turns(member: Member): Limit {
    return this.ofMember(member, "max_turns") ?? this.ofRun("max_turns");
  }

  output(member: Member): Limit {
    return this.ofMember(member, "max_output_tokens") as Limit;
  }

  /** A USD limit over this member that somebody chose, as against the default. */
  writtenBudget(member: Member): Limit | undefined {
    const isWritten = (this.#overrides.max_budget_usd ?? this.#team.limits.max_budget_usd) !== undefined;
    return isWritten ? this.ofRun("max_budget_usd") : (this.ofMember(member, "max_budget_usd") ?? this.daily);
  }

  /** Every limit that has a value, by setting. */
  all(): Record<string, number> {
    const members = [...this.#team.members.values()];
    const limits = [
      ...(Object.keys(DEFAULTS) as RunSetting[]).map((code) => this.ofRun(code)),
      this.daily,
      ...members.flatMap((member) => MEMBER_SETTINGS.map((code) => this.ofMember(member, code))),
    ];
    return Object.fromEntries(limits.flatMap((limit) => (limit ? [[limit.setting, limit.value]] : [])));
  }
}

export function checkOverrides(team: Team, overrides: LimitOverrides): void {
  const memberSettings = [...team.members.keys()].flatMap((alias) => MEMBER_SETTINGS.map((code) => `${alias}.${code}`));
  const known = [...Object.keys(DEFAULTS), ...memberSettings];
  for (const [setting, value] of Object.entries(overrides)) {
    if (!known.includes(setting)) {
      const remedy = setting === "max_daily_usd" ? "Set it in dept.yaml." : suggest(setting, known);
      throw new DeptError("usage", `A run has no limit "${setting}".\n${remedy}`);
    }
    const code = setting.slice(setting.lastIndexOf(".") + 1).replace("max_output_tokens", "max_tokens");
    const issue = limitsSchema.shape[code as RunSetting].safeParse(value).error?.issues[0];
    if (issue) throw new DeptError("usage", `${setting} cannot be ${value}.\n${issue.message}.`);
  }
}

/** Rounds away the drift of summed floats. */
export function tidy(amount: number): number {
  return Math.round(amount * 1e9) / 1e9;
}

/** `what` completes "<member> ...". */
export function limitReason({ code, setting, value }: Limit, member: string, used: number, what: string): Reason {
  const remedy =
    code === "max_daily_usd"
      ? "Raise max_daily_usd in dept.yaml, or resume on another day."
      : `Raise it with --limit ${setting}=<value>.`;
  const message = `${member} ${what}, and ${setting} is ${value}. ${remedy}`;
  return { code, message, member, setting, used: tidy(used), limit: value };
}

export function stopAt(limit: Limit, member: string, used: number, what: string): Halt {
  return new Halt("stopped", limitReason(limit, member, used, what));
}

export function isRunWide(reason: Reason | undefined): boolean {
  return RUN_WIDE.includes(reason?.setting ?? "");
}

/** With no `alias`, the reason names whichever member is at work when the time runs out. */
export function deadlineOf(limit: Limit, alias?: string): Deadline {
  return {
    limitMs: limit.value * 1000,
    halt: (usedMs, atWork) => {
      const seconds = Math.round(usedMs / 10) / 100;
      return stopAt(limit, alias ?? atWork, seconds, `timed out after ${seconds} s of work`);
    },
  };
}
