/** One thing that was looked at. Only a fault fails the report. */
export interface Check<Verdict extends string = string> {
  level: "ok" | "warning" | "fault" | "unchecked";
  verdict: Verdict;
  /** It may quote a server or a model, with secrets masked. */
  text: string;
  remedy?: string;
}

export function fault<Verdict extends string>(verdict: Verdict, text: string, remedy?: string): Check<Verdict> {
  return { level: "fault", verdict, text, remedy };
}

export type KeyCheck = Check<"missing" | "refused" | "accepted" | "none_needed" | "untried"> & { variables: string[] };
export type CallCheck = Check<"answered" | "failed" | "timed_out" | "stopped" | "not_made">;
export type ToolCheck = Check<"called" | "wrong_call" | "words" | "no_answer" | "unsupported" | "untried">;
/** The verdict is where the figure comes from. */
export type WindowCheck = Check<"agent" | "server" | "table" | "unknown"> & { tokens?: number };
/** The verdict is where the rates come from. They are in USD for a million tokens. */
export type PriceCheck = Check<"project" | "table" | "ceiling" | "free" | "unknown"> & {
  input?: number;
  output?: number;
};
export type UsageCheck = Check<"counted" | "estimated" | "untried">;

export interface ModelReport {
  model: string;
  /** The agents that use it, first or as a fallback. */
  used_by: string[];
  scripted: boolean;
  /** The agent's file whose settings the call was made with, if it has any. */
  settings_from?: string;
  /** A scripted model has none, a name that leads to no model only `call`, and a model with no price only `price`. */
  checks: {
    key?: KeyCheck;
    call?: CallCheck;
    tool_calls?: ToolCheck;
    window?: WindowCheck;
    price?: PriceCheck;
    usage?: UsageCheck;
  };
  /** The run that holds the call. */
  run_id?: string;
  cost_usd: number;
  assumed_usd: number;
}

export interface DoctorReport {
  ok: boolean;
  max_cost_usd: number;
  cost_usd: number;
  assumed_usd: number;
  /** What kept some agents' models from being checked. Each is "cause\nremedy". */
  problems: string[];
  models: ModelReport[];
}

export function findFaults({ checks }: ModelReport): string[] {
  return Object.values(checks).flatMap(({ level, verdict }) => (level === "fault" ? verdict : []));
}
