import { z } from "zod";
import { refuse } from "../../base/errors.ts";
import type { Memory, MemoryQuery } from "../../store/memories/memories.ts";
import { EVERY_ROLE, STARTERS } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

export type { Memory };

/** A memory must meet all that is given. */
export interface MemoryFilter {
  ids?: string[];
  agent?: string;
  caller?: string;
  /** Such as `{customer_id: "7"}`. The memory may be kept apart by other vars too. */
  vars?: Record<string, string | number>;
  /** The run that wrote it. */
  run?: string;
}

export interface MemorySearch extends MemoryFilter {
  /** Default 50. */
  limit?: number;
  /** Only those older than the one with this id, for paging. */
  before?: string;
}

export interface MemoryErasure extends MemoryFilter {
  /** Needed when there is no other filter. */
  all?: boolean;
}

const name = z.string().min(1);
const value = z.union([name, z.int().transform(String)], "must be some text, or a whole number");
const FILTER = {
  ids: z.array(name).max(1000),
  agent: name.normalize(),
  caller: name.normalize(),
  vars: z.record(name, value).refine((vars) => Object.keys(vars).length > 0, "must name a var"),
  run: name,
};

/** A slip such as a misspelt key or a missing value must not widen an erasure, so it is refused. */
function parse<Shape extends z.ZodRawShape>(more: Shape, given: unknown) {
  const parsed = z
    .strictObject({ ...FILTER, ...more })
    .partial()
    .safeParse(given);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.slice(0, 10).map(({ path, message }) => `${path.join(".") || "It"}: ${message}`);
  refuse("The filter of memories is not valid.", faults.join("\n").slice(0, 2000));
}

/** A caller reaches only the memories of its own runs, in the teams that it can call now. */
async function narrow(scope: Scope, query: MemoryQuery): Promise<MemoryQuery | undefined> {
  const { caller = query.caller, names } = await scope.narrow({});
  return caller === (query.caller ?? caller) ? { ...query, caller, names } : undefined;
}

export function bindMemories(scope: Scope) {
  const { worker } = scope;
  return {
    /** Newest first. */
    list: allow(scope, EVERY_ROLE, async (search: MemorySearch = {}) => {
      const { limit = 50, before, ...filter } = parse({ limit: z.int().min(1), before: name }, search);
      const query = await narrow(scope, filter);
      const found = query ? await worker.store.memories.list(query, limit + 1, before) : [];
      // A secret may have been set since.
      const secrets = worker.project.secrets();
      const memories = found.slice(0, limit).map((memory) => ({ ...memory, text: secrets.mask(memory.text) }));
      return { memories, next: found.length > limit ? (memories.at(-1)?.id ?? null) : null };
    }),

    /** Gives how many were erased. */
    forget: allow(scope, STARTERS, async (erasure: MemoryErasure) => {
      const { all, ...filter } = parse({ all: z.boolean() }, erasure);
      const unset = Object.entries(filter).find(([, given]) => given === undefined)?.[0];
      if (unset) refuse(`The filter's ${unset} has no value.`, "Give it one, or leave it out.");
      if (Object.keys(filter).length === 0 && !all) {
        refuse("Nothing says which memories to erase.", "Give ids, an agent, a caller, vars or a run, or ask for all.");
      }
      const query = await narrow(scope, filter);
      return query ? worker.store.memories.erase(query) : 0;
    }),
  };
}
