import { createLogUpdate } from "log-update";
import type { Tally } from "../../quality/evaluation/tally.ts";
import { formatCost, usd } from "../output.ts";
import { paintRow } from "./columns.ts";

const WIDTH = 20;
const FRAME_MS = 100;

export interface ProgressBar {
  show(tally: Tally): void;
  /** Call before anything else is written. The next `show` draws it again. */
  clear(): void;
}

/** One line that is drawn in place, for a terminal only. */
export function progressBar(stream: NodeJS.WriteStream): ProgressBar {
  const draw = createLogUpdate(stream, { showCursor: true });
  let timer: NodeJS.Timeout | undefined;
  const frame = ({ done, total, counts, teamUsd, judgeUsd, assumedUsd, terms }: Tally): void => {
    timer = undefined;
    const filled = Math.floor((WIDTH * done) / total);
    const spent = `${formatCost(teamUsd + judgeUsd, assumedUsd)} of ${usd(terms.budget_usd)}`;
    const words = ` ${done}/${total}  ${counts.passed} passed, ${counts.failed} failed  ${spent}`;
    draw(paintRow([["█".repeat(filled), "cyan"], ["░".repeat(WIDTH - filled), "dim"], [words]], stream.columns || 80));
  };
  return {
    show(tally) {
      timer ??= setTimeout(frame, FRAME_MS, tally);
    },
    clear() {
      clearTimeout(timer);
      timer = undefined;
      draw.clear();
    },
  };
}
