import { refuse } from "../../../base/errors.ts";
import { formatSize, MAX_FILE_BYTES } from "../../../base/input-limits.ts";
import { groupBy, sum } from "../../../base/lists.ts";
import { plural, truncate } from "../../../base/text.ts";
import type { ProjectDefinition } from "../../../definitions/schemas/project.ts";
import { type ApiTerms, buildManifest, type Candidate, toSlug, writeYaml } from "../candidate.ts";
import type { Description, Operation } from "./description.ts";
import { refuseBadChoice, selectOperations } from "./listing.ts";
import { Unusable } from "./node.ts";
import { buildSlot, chooseSecurity, describeSecurity, type Scheme } from "./security.ts";
import { chooseServers } from "./servers.ts";
import { type Converted, convertOperation } from "./tool.ts";

/** Providers take 128 tools, and Dept adds a few of its own. */
const MAX_TOOLS = 120;
/** The rest of a manifest is for its slots, and for the user's own edits. */
const MAX_TOOL_BYTES = MAX_FILE_BYTES - 32 * 1024;
const MANY_TOKENS = 8000;

/** The tools of one agent. `key` is empty when there is only one. */
interface Part {
  key: string;
  tools: Converted[];
}

/** Slack's tags, such as admin.users, are grouped by their first word. */
const getGroup = ({ tags }: Operation): string => toSlug(tags[0]?.split(".")[0], "other").slice(0, 28);

function fillAgents(tools: Converted[], sizes: Map<Converted, number>): Converted[][] {
  const agents: Converted[][] = [];
  for (const tool of tools) {
    const last = agents.at(-1);
    const fits =
      last && last.length < MAX_TOOLS && sum([...last, tool], (one) => sizes.get(one) ?? 0) <= MAX_TOOL_BYTES;
    if (fits) last.push(tool);
    else agents.push([tool]);
  }
  return agents;
}

/** What does not fit in one agent becomes an agent for each tag. */
function divide(tools: Converted[]): Part[] {
  const sizes = new Map(tools.map((one) => [one, Buffer.byteLength(writeYaml({ tools: [one.tool] }))]));
  if (fillAgents(tools, sizes).length === 1) return [{ key: "", tools }];
  return [...groupBy(tools, ({ operation }) => getGroup(operation))].flatMap(([group, all]) =>
    fillAgents(all, sizes).map((some, at) => ({ key: at === 0 ? group : `${group}.${at + 1}`, tools: some })),
  );
}

/** One line for each reason. */
function describeOmissions(omissions: { operation: Operation; reason: string }[]): string[] {
  return [...groupBy(omissions, ({ reason }) => reason)].map(
    ([reason, all]) => `${[...new Set(all.map(({ operation }) => operation.id))].join(", ")}: ${reason}`,
  );
}

function warnOfCost(tools: Converted[]): string[] {
  const tokens = sum(tools, ({ tool }) => JSON.stringify([tool.name, tool.description, tool.input_schema]).length) / 4;
  if (tokens < MANY_TOKENS) return [];
  const about = (Math.round(tokens / 1000) * 1000).toLocaleString("en");
  return [
    `Its ${plural(tools.length, "tool")} add about ${about} tokens to every model call, and a model chooses worse among many.`,
  ];
}

function buildAgent(api: Description, { key, tools }: Part, hostsByScheme: Map<string, string[]>, choice: ApiTerms) {
  const { slug } = choice;
  const needs = groupBy(
    tools.flatMap(({ requirement }) => [...requirement]),
    ([{ ref }]) => ref,
  );
  const slots = [...needs].map(([ref, uses]) => {
    const scopes = choice.scopes ?? [...new Set(uses.flatMap(([, needed]) => needed))].filter(Boolean).sort();
    return buildSlot(uses[0][0], slug, hostsByScheme.get(ref) ?? [], scopes);
  });
  const title = api.title || slug;
  const tags = [...new Set(tools.map(({ operation }) => operation.tags[0]))];
  return buildManifest({
    name: key ? `${title}: ${key}` : title,
    description: `Uses ${title} for ${tags.slice(0, 8).join(", ")}${tags.length > 8 ? " and more" : ""}.`,
    // The prompt holds none of the description's words, which anyone may have written.
    system_prompt: `You use the API at ${tools[0]?.host} through your tools.\nLook up an id that you lack, and never guess one. Report only what the API answered, and say so when a call fails.\n`,
    credential_slots: slots.length > 0 ? slots : undefined,
    tools: tools.map(({ tool }) => tool),
  });
}

/** `isRemembered` says that the operations were chosen for an earlier version, so some may be gone. */
export function buildApiAgents(api: Description, choice: ApiTerms, isRemembered: boolean, settings: ProjectDefinition) {
  const { slug } = choice;
  const selection = selectOperations(api, choice.only ?? ["*"]);
  refuseBadChoice(api, isRemembered && selection.chosen.length > 0 ? { ...selection, unknown: [] } : selection);
  const servers = chooseServers(api, choice.base_url, settings.network?.allow_private ?? []);
  const security = chooseSecurity(api, choice, servers.base);
  const unusable: { operation: Operation; reason: string }[] = [];
  const tools = selection.chosen.flatMap((operation) => {
    try {
      return convertOperation(operation, api, servers, security);
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      unusable.push({ operation, reason: `not added, since ${error.message}` });
      return [];
    }
  });
  if (tools.length === 0) refuse("No chosen operation can be added.", describeOmissions(unusable).join("\n"));

  const uses = groupBy(
    tools.flatMap(({ requirement, host }) => [...requirement.keys()].map((scheme) => ({ scheme, host }))),
    ({ scheme }) => scheme.ref,
  );
  const hostsByScheme = new Map([...uses].map(([ref, all]) => [ref, [...new Set(all.map(({ host }) => host))]]));
  const used: Scheme[] = [...uses.values()].map(([{ scheme }]) => scheme);
  const parts = divide(tools);
  const gone = selection.unknown.map((name) => `${name}: the description no longer has it.`);
  const candidates = parts.map((part, at): Candidate => {
    const omissions = part.tools.flatMap(({ operation, leftOut }) => leftOut.map((reason) => ({ operation, reason })));
    return {
      slug: part.key ? `${truncate(slug, 30)}-${part.key.replace(".", "-")}` : slug,
      path: part.key ? `${api.path}#${part.key}` : api.path,
      format: "openapi",
      original: api.hash,
      api: choice,
      // What belongs to no one agent is told with the first.
      leftOut: [
        ...(at === 0 ? [...describeOmissions(unusable), ...gone, ...api.leftOut] : []),
        ...describeOmissions(omissions),
      ],
      warnings: warnOfCost(part.tools),
      ...buildAgent(api, part, hostsByScheme, choice),
    };
  });

  const paged = tools.filter(({ tool: { action } }) => action?.type === "http" && action.paging).length;
  const notes = [
    `It takes ${tools.length.toLocaleString("en")} of the description's ${plural(api.operations.length, "operation")}.${unusable.length > 0 ? ` It leaves out ${unusable.length} of those chosen, and names each.` : ""}`,
    parts.length > 1 &&
      `An agent holds at most ${MAX_TOOLS} tools and ${formatSize(MAX_FILE_BYTES)}, so they are divided by tag among ${parts.length} agents, and none can call another's tools. One agent with only the operations that its job needs works better and costs less.`,
    parts.length > 1 && used.some(({ sending }) => sending?.oauth) && "Each of them signs in by itself.",
    paged > 0 &&
      `${plural(paged, "list")} will be read across pages. A tool's \`select\` keeps only the fields that matter.`,
    ...servers.notes,
    ...describeSecurity(security, used, choice),
  ];
  return { candidates, notes: notes.filter((note) => typeof note === "string") };
}
