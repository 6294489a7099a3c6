import { loadCatalog as load } from "../../src/definitions/load.ts";
import { KITS } from "../../src/kits/index.ts";

/** Loads a project with the kits that Dept comes with. */
export const loadCatalog = (options) => load({ ...options, kits: KITS });
