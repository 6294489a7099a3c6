import { DeptError, refuse } from "../../../base/errors.ts";
import { suggest } from "../../../base/suggest.ts";
import type { ApiChoice } from "../candidate.ts";
import type { Description, Operation } from "./description.ts";
import { toPlainText } from "./node.ts";
import { readSchemes } from "./security.ts";
import { listServers, needsBaseUrl } from "./servers.ts";

/** What a person chooses from. */
export interface ApiListing {
  title: string;
  /** Its own, unless another team has that. */
  slug?: string;
  servers: string[];
  needs_base_url: boolean;
  schemes: { name: string; kind: string }[];
  operations: Pick<Operation, "id" | "method" | "path" | "summary" | "tags">[];
  /** What was chosen when it was last added here, with `only` as ids. */
  earlier?: ApiChoice;
}

/** `tag:` marks a tag that has the name of an operation. */
function findOperations(operations: Operation[], given: string): Operation[] {
  const lower = given.toLowerCase();
  const tests: ((operation: Operation) => boolean)[] = [
    ({ id }) => given === "*" || id === given,
    ({ tags }) => tags.some((tag) => [tag, `tag:${tag}`].includes(given)),
    ({ id, name, method, path }) => [id, name, `${method} ${path}`].some((one) => one.toLowerCase() === lower),
    ({ tags }) => tags.some((tag) => tag.toLowerCase() === lower),
  ];
  for (const test of tests) if (operations.some(test)) return operations.filter(test);
  return [];
}

/** Each of `only` is an id, a tag, a method and a path, "*", or several of them with commas between. */
export function selectOperations({ operations }: Description, only: string[]) {
  const chosen = new Set<Operation>();
  const unknown: string[] = [];
  const choose = (name: string): boolean =>
    findOperations(operations, name.trim()).map((one) => chosen.add(one)).length > 0;
  for (const given of only) {
    if (!choose(given)) unknown.push(...given.split(",").filter((name) => name.trim() && !choose(name)));
  }
  return { chosen: operations.filter((operation) => chosen.has(operation)), unknown };
}

export function refuseBadChoice(
  { operations }: Description,
  { chosen, unknown }: ReturnType<typeof selectOperations>,
): void {
  const [name] = unknown;
  if (name !== undefined) {
    const known = [...new Set(operations.flatMap(({ tags }) => tags)), ...operations.map(({ id }) => id)];
    throw new DeptError("not_found", `The description has no operation or tag "${name.trim()}".`, suggest(name, known));
  }
  if (chosen.length === 0) refuse("No operation is chosen.", "Name some by id or tag. --dry-run lists them.");
}

export function listApi(api: Description, earlier?: ApiChoice): ApiListing {
  const servers = listServers(api);
  const only = earlier?.only && selectOperations(api, earlier.only).chosen.map(({ id }) => id);
  return {
    title: api.title,
    servers,
    needs_base_url: needsBaseUrl(api),
    schemes: [...readSchemes(api, servers[0]).values()].flatMap(({ name, kind, sending }) =>
      sending ? { name, kind } : [],
    ),
    operations: api.operations.map(({ id, method, path, summary, tags }) => ({
      id,
      method,
      path: toPlainText(path, 300),
      summary,
      tags,
    })),
    earlier: earlier && { ...earlier, only },
  };
}
