import { usd } from "./money.ts";

interface Granted {
  caller: string;
  max_daily_usd: number;
  earlier_daily_usd?: number;
}

/** Says what became of a name's quota when it was given a grant, so that none is kept or replaced unseen. */
export function describeQuota({ caller, max_daily_usd: now, earlier_daily_usd: earlier }: Granted): string {
  const quota = `${usd(now)} a day, over all that it calls.`;
  if (earlier === undefined) return `The quota of ${caller} is ${quota}`;
  return earlier === now
    ? `${caller} keeps its quota of ${quota}`
    : `The quota of ${caller} was ${usd(earlier)}, and is now ${quota}`;
}
