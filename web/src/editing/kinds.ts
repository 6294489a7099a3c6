import type { FileKind } from "../../../src/definitions/parse/discover.ts";
import { path } from "../api.ts";

export type { FileKind };

/** All that differs between the kinds of file that can be edited: its route in the API, and its addresses. */
export const KINDS = {
  agent: { route: "/agents/{name}", list: "/catalog", getHref: (name) => path`/agents/${name}/edit` },
  department: { route: "/departments/{name}", list: "/departments", getHref: (name) => path`/departments/${name}` },
  trigger: { route: "/triggers/{name}/definition", list: "/triggers", getHref: (name) => path`/triggers/${name}/edit` },
} as const satisfies Record<FileKind, { route: string; list: string; getHref(name: string): string }>;

/** The starts of the routes whose answers a save, a removal or a restore can change. */
export const AFFECTED = ["/catalog", "/agents", "/departments", "/triggers", "/removed", "/home", "/keys"];
