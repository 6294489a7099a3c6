const DAY_MS = 86_400_000;

/** Anything older is left out. */
export const LOOK_BACK_MS = 7 * DAY_MS;
/** What went wrong asks for attention for this long, and after that until something of its kind has gone well. */
export const FRESH_MS = DAY_MS;

export const toIso = (at: number): string => new Date(at).toISOString();
