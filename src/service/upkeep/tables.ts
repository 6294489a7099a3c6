import { existsSync } from "node:fs";
import { refuse } from "../../base/errors.ts";
import { refuseBadSettings } from "../../definitions/catalog.ts";
import type { Project } from "../../engine/project.ts";
import { getStoreAddress } from "../../engine/project.ts";
import { getStoreFile, IN_MEMORY, isPostgres, openTables } from "../../store/open.ts";
import type { Tables } from "../../store/upkeep/tables.ts";

/** A folder that has neither a store nor a team is most likely the wrong one, and gets no store. */
export async function withTables<T>({ catalog }: Project, work: (tables: Tables) => Promise<T>): Promise<T> {
  refuseBadSettings(catalog);
  const { dir = ".", files } = catalog;
  const address = getStoreAddress(catalog);
  if (address === IN_MEMORY || (!isPostgres(address) && files.size === 0 && !existsSync(getStoreFile(dir, address)))) {
    refuse(`There is no project with a store in ${dir}.`, "Name its folder with -C, and check DEPT_STORE.");
  }
  const tables = await openTables(dir, address);
  return work(tables).finally(() => tables.close());
}
