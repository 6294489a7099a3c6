import { isDeepStrictEqual } from "node:util";
import { DeptError, refuse } from "../base/errors.ts";
import { isUnsafeInteger, replaceBigInt } from "../base/exact-numbers.ts";
import { findExcess, isRecord, MAX_PROMPT_BYTES } from "../base/input-limits.ts";
import { findTool } from "../definitions/kit.ts";
import { compileSchema } from "../definitions/schemas/json-schema.ts";
import { isAmong } from "../definitions/tool-traits.ts";
import type { Decision, Pending } from "../journal/events.ts";
import { fold } from "../journal/fold.ts";
import type { Kit } from "../kits/kit.ts";
import { hashChange } from "../policy/gates/changes.ts";
import type { CallProposal } from "../policy/gates/intent.ts";
import { findObjection } from "../policy/gates/pass.ts";
import { cleanValue } from "../policy/rails/values.ts";
import { readArguments } from "../tools/arguments.ts";
import { renderAction, withDefaults } from "../tools/declared-tools.ts";
import { Unrenderable } from "../tools/placeholders.ts";
import { type Arguments, dropAdviceToModel } from "../tools/tool.ts";
import type { Worker } from "./worker.ts";

// A change is checked by the process that is asked for it, from the journal and without the run's lease. So the person
// hears of a refusal at once, wherever the run is. The run's owner passes the changed call through every gate again.

type Change = Pick<Decision, "arguments" | "request" | "covers">;

function refuseChange({ id }: Pending, cause: string): never {
  refuse(
    `The change is refused. ${dropAdviceToModel(cause)}`,
    `${id} still waits: change it again, approve it or deny it.`,
  );
}

/** JSON would turn these into something that nobody asked for. */
function keepExact(key: string, value: unknown): unknown {
  if (typeof value === "number" && (!Number.isFinite(value) || isUnsafeInteger(value))) {
    refuse(`The argument "${key}" is ${value}, which is not an exact number.`, "Pass a long number as a string.");
  }
  return replaceBigInt(key, value);
}

function explainFixedArguments({ step }: Pending): string {
  return step
    ? "A step's approval cannot change what the steps before it gave. An approval on a tool can change its call."
    : "Only a tool's call can be changed, before it is first sent. A push, and a remote or coding agent's task, cannot.";
}

/** The pending's arguments with the given ones in their place, typed by its schema. */
function mergeArguments(pending: Pending, given: unknown): Arguments {
  if (!isRecord(given)) refuse("The arguments are not an object.", 'Give those that change, as in {"amount": 20}.');
  const excess = findExcess(given);
  if (excess) refuse(`The change ${excess}.`, "Simplify it.");
  const defined = Object.entries(given).filter(([, value]) => value !== undefined);
  const text = JSON.stringify({ ...pending.arguments, ...Object.fromEntries(defined) }, keepExact);
  if (isDeepStrictEqual(JSON.parse(text), pending.arguments)) return pending.arguments;
  if (!pending.input_schema) refuseChange(pending, explainFixedArguments(pending));
  if (Buffer.byteLength(text) > MAX_PROMPT_BYTES) {
    throw new DeptError("too_large", `The arguments are larger than ${MAX_PROMPT_BYTES / 1024} KiB.`, "Shorten them.");
  }
  const read = readArguments(text, pending.input_schema);
  return "args" in read ? read.args : refuseChange(pending, `It cannot be read: ${read.fault}`);
}

/** The waiting call as the gates would see it, with these arguments. */
async function proposeCall(worker: Worker, pending: Pending, args: Arguments): Promise<CallProposal> {
  const { store } = worker;
  await worker.refresh();
  const { project } = worker;
  const state = fold(await store.read(pending.run_id));
  const asked = state.pendings.get(pending.id);
  const call = state.calls.get(asked?.call ?? "");
  const whole = await worker.loadPinnedTeam(state);
  const member = whole.members.get(pending.member);
  const tool = member && findTool(member, pending.tool, project.host.settings);
  if (!asked || !call || !member || !tool) refuseChange(pending, "Its call cannot be read from the run just now.");
  const team = whole.departments.get(member.department ?? "")?.team ?? whole;
  const secrets = project.secrets(whole);
  const run = { state, store, team, secrets, egress: project.egress(secrets), currentFiles: () => project.catalog };
  const task = { run, state: asked.task, member, scope: { signal: new AbortController().signal } };
  // As in a model's call, a secret becomes its mask, which the gates then refuse.
  const masked = cleanValue(args, (text) => secrets.mask(text)) as Arguments;
  return { task, call, tool, args: withDefaults(tool.input_schema ?? {}, masked) };
}

async function findSchemaFault(kits: readonly Kit[], { task, tool, args }: CallProposal, pending: Pending) {
  const { agent, slug } = task.member;
  const schema = tool.input_schema ?? pending.input_schema ?? {};
  const owns = (kit: Kit): boolean =>
    kit.isUsedBy(agent) && kit.tools(agent, slug).some(({ name }) => isAmong(tool.name, [name]));
  const { findArgumentError } = kits.find(owns) ?? {};
  if (findArgumentError) return findArgumentError(args, schema);
  const fault = (await compileSchema(schema))(args);
  return fault && `The arguments do not match the schema: ${fault}.`;
}

/** Gives what to add to the approval, which is nothing if no argument differs. Throws if the changed call would be refused. */
export async function checkChange(worker: Worker, pending: Pending, given: unknown): Promise<Change> {
  const args = mergeArguments(pending, given);
  if (isDeepStrictEqual(args, pending.arguments)) return {};
  if (!(await worker.store.pendings({ run: pending.run_id })).some(({ id }) => id === pending.id)) {
    throw new DeptError(
      "conflict",
      `${pending.id} no longer waits.`,
      `See the run with \`dept show ${pending.run_id}\`.`,
    );
  }
  const proposed = await proposeCall(worker, pending, args);
  const fault = await findSchemaFault(worker.project.catalog.kits, proposed, pending);
  if (fault) refuseChange(pending, fault);
  try {
    const { action } = proposed.tool;
    const call = { ...proposed, ...(action?.type === "http" && renderAction(proposed, action)) };
    const objection = await findObjection(call);
    if (objection) refuseChange(pending, objection);
    return { arguments: call.args, request: call.request, covers: hashChange(call) };
  } catch (error) {
    if (error instanceof Unrenderable) refuseChange(pending, `No request can be made of it: ${error.message}.`);
    throw error;
  }
}
