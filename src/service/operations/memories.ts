import { z } from "zod";
import { refuse } from "../../base/errors.ts";
import { listWords, toIndexedText } from "../../base/search-terms.ts";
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
  /** Only those in whose text or vars' values each of these words starts a word. */
  search?: string;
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

/** Letter case and accents make no difference. */
function holdsWords({ text, vars }: Memory, wanted: string[]): boolean {
  const whole = [text, ...Object.values(vars)].join(" ");
  const folded = toIndexedText(whole);
  if (wanted.length === 0 || !wanted.every((start) => folded.includes(start))) return false;
  const words = listWords(whole);
  return wanted.every((start) => words.some((word) => word.startsWith(start)));
}

export function bindMemories(scope: Scope) {
  const { worker } = scope;
  return {
    /** Newest first. */
    list: allow(scope, EVERY_ROLE, async (asked: MemorySearch = {}) => {
      const paging = { limit: z.int().min(1), before: name, search: z.string().max(200) };
      const { limit = 50, before, search, ...filter } = parse(paging, asked);
      const query = await narrow(scope, filter);
      // A secret may have been set since. It is neither shown nor found.
      const secrets = worker.project.secrets();
      const mask = (memory: Memory): Memory => ({ ...memory, text: secrets.mask(memory.text) });
      const words = listWords(search ?? "");
      const accepts = (memory: Memory): boolean => holdsWords(memory, words) && holdsWords(mask(memory), words);
      const found = query
        ? await worker.store.memories.list(query, limit + 1, before, search?.trim() ? accepts : undefined)
        : [];
      const memories = found.slice(0, limit).map(mask);
      return { memories, next: found.length > limit ? (memories.at(-1)?.id ?? null) : null };
    }),

    /** How many the same filter would erase, by agent and caller. */
    count: allow(scope, EVERY_ROLE, async (filter: MemoryFilter = {}) => {
      const query = await narrow(scope, parse({}, filter));
      return query ? worker.store.memories.count(query) : [];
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
