import type { Team } from "../../definitions/compile/team.ts";
import type { Worker } from "../../engine/worker.ts";
import { isHiddenByRails } from "../../policy/rails/rails.ts";
import type { Origin } from "../channels/channel.ts";

const MADE_UP_CONTEXT = /^ctx_\w+$/;

/** No rail has read a run's vars or its context's name, so each is held against the output rails of all the members. */
export async function readOrigin(
  { project, store }: Worker,
  team: Team | undefined,
  run: string,
): Promise<Origin | undefined> {
  const [start] = await store.read(run, 0, 1);
  if (start?.type !== "run.started") return undefined;
  const show = (name: string, given: string): string | null => {
    const value = project.secrets(team).mask(given);
    return !team || isHiddenByRails([...team.members.values()], { [name]: value }) ? null : value;
  };
  const prefix = `${start.caller}/${start.name}/`;
  const context = start.context_id.slice(start.context_id.startsWith(prefix) ? prefix.length : 0);
  return {
    vars: Object.fromEntries(Object.entries(start.vars).map(([name, value]) => [name, show(name, value)])),
    context: MADE_UP_CONTEXT.test(context) ? undefined : show("context", context),
  };
}
