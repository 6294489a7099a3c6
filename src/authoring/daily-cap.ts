import { DeptError } from "../base/errors.ts";
import { refuseBadSettings } from "../definitions/catalog.ts";
import type { Worker } from "../engine/worker.ts";
import { getDir } from "./drafts.ts";
import { editSettings } from "./edit-settings.ts";

/** Writes `max_daily_usd` into dept.yaml, which keeps its comments. Gives the cap as it then holds. */
export async function setDailyCap(worker: Worker, usd: number, mayRaise: boolean): Promise<number | null> {
  await worker.refresh();
  const dir = getDir(worker);
  const { catalog } = worker.project;
  refuseBadSettings(catalog);
  const { file } = catalog.project;
  await editSettings(dir, file, (written) => {
    if (!mayRaise && usd > (written.max_daily_usd ?? usd)) {
      const remedy = `Open the link that \`dept serve\` printed, or change max_daily_usd in ${file}.`;
      throw new DeptError("forbidden", "Only whoever started the server can raise the daily cap.", remedy);
    }
    return { ...written, max_daily_usd: usd };
  });
  await worker.refresh();
  return worker.project.maxDailyUsd ?? null;
}
