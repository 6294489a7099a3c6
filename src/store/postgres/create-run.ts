import type { Created, NewRun } from "../../journal/store.ts";
import { findUses } from "../changes.ts";
import { getContextVars } from "../context-vars.ts";
import { contextTakenError } from "../errors.ts";
import { sortedJson } from "../sql.ts";
import { encodeBatch } from "./append.ts";
import { type Connection, toJsonb } from "./connection.ts";
import { encodeOwner } from "./leases.ts";

export async function createRun(db: Connection, newRun: NewRun): Promise<Created<string>> {
  const { start, pin, owner, subscribers = [], copied = [] } = newRun;
  const { run_id: id, context_id: context, name, at, caller, request, fork, trial, files = [] } = start.event;
  const row = {
    id,
    context,
    name,
    caller,
    at,
    is_trial: trial !== undefined,
    hash: pin.hash,
    key: request?.key,
    digest: request?.digest,
    vars: sortedJson(getContextVars(start.event)),
    subscribers: subscribers.map((subscriber) => ({ ...subscriber, settings: JSON.stringify(subscriber.settings) })),
    parent: fork?.run,
    family: fork?.family,
    files: files.map((file) => file.id),
    uses: copied.flatMap(findUses),
  };
  const { earlier, taken_by, epoch } = await db.call<{ earlier?: string; taken_by?: string; epoch?: number }>(
    "create_run",
    toJsonb(row),
    pin.json,
    ...encodeBatch([start]),
    copied.map(({ json }) => json),
    owner && encodeOwner(owner),
  );
  if (taken_by !== undefined) throw contextTakenError(context, taken_by, name);
  return { earlier, lease: epoch === undefined ? undefined : { run: id, epoch } };
}
