import type { Estimate, Report } from "../../../src/quality/evaluation/types.ts";
import { plural } from "../format.ts";

/** Rounded as in the terminal. */
export const percent = (share: number): string => `${Number((share * 100).toFixed(1))}%`;

export const formatInterval = ({ low, high }: Estimate): string => `${percent(low)} to ${percent(high)}`;

export const describeCases = ({ cases, dataset }: Report): string =>
  `${plural(cases, "case")} of ${dataset.split(/[\\/]/).at(-1)}`;
