/** A write that was let through, an amount that any other call took, a tool that a person denied, or outside text. */
export type Topic = "write" | "amount" | "denial" | "outside";

/** One line of what the runs of a context must remember, however many there are and whichever process drives them. */
export interface Mark {
  ledger: string;
  topic: Topic;
  /** Counts from 1 in each ledger's topic. */
  place: number;
  /** What it is looked up by. */
  digest: string;
  /** It is pruned with this context. With "", it never is. */
  context: string;
  run: string;
  /** The key of the call, or the id of a remote or coding agent's task. */
  call: string;
  note: string;
}

export interface MarkQuery {
  ledger: string;
  topic: Topic;
  digest?: string;
  limit?: number;
}

const AFTER = " after ";

/** A run writes in the first. What stands in the others counts for it too. */
export function splitLedger(ledger: string): [own: string, ...inherited: string[]] {
  return ledger.split(AFTER) as [string, ...string[]];
}

export function joinLedgers(ledgers: string[]): string {
  return ledgers.join(AFTER);
}

/** Stands among the things that a run uses, so that its ledger is kept for as long as it is. */
export const LEDGER_IN_USE = "ledger ";
