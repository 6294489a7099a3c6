import type { Estimate } from "../../../src/runtime/evaluation/types.ts";

/** Only all is 100%, and only none is 0%. */
export function percent(share: number): string {
  const rounded = Math.round(share * 100);
  if (rounded === 100 && share < 1) return ">99%";
  return rounded === 0 && share > 0 ? "<1%" : `${rounded}%`;
}

export const intervalOf = ({ low, high }: Estimate): string => `${percent(low)} to ${percent(high)}`;
