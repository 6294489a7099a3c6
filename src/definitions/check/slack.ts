import { suggest } from "../../base/suggest.ts";
import type { Catalog } from "../catalog.ts";
import { type Report, reportTo, type Source } from "../parse/source.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import type { TriggerDefinition } from "../schemas/trigger.ts";

/** Slack gives each message to one of an app's sockets, so with two channels it could reach the one that has no trigger. */
export function checkSlackApps({ channels = {} }: ProjectDefinition, report: Report): void {
  const owners = new Map<string, string>();
  for (const [name, channel] of Object.entries(channels)) {
    if (channel.type !== "slack" || !channel.app_token_env) continue;
    const owner = owners.get(channel.app_token_env);
    if (owner === undefined) owners.set(channel.app_token_env, name);
    else {
      const remedy = "Keep one of them. It stands for the whole app, and `to` chooses where a message goes.";
      report.error(["channels", name, "app_token_env"], `The channel ${owner} is the same Slack app.`, remedy);
    }
  }
}

export function checkChat({ channel }: NonNullable<TriggerDefinition["chat"]>, catalog: Catalog, report: Report): void {
  const { file, value } = catalog.project;
  const slack = Object.entries(value.channels ?? {}).flatMap(([name, one]) =>
    one.type === "slack" ? { ...one, name } : [],
  );
  const found = slack.find(({ name }) => name === channel);
  if (!found) {
    const names = slack.map(({ name }) => name);
    const remedy = names.length > 0 ? suggest(channel, names) : "Add it to `channels`, with `type: slack`.";
    report.error(["chat", "channel"], `${file} has no Slack channel "${channel}".`, remedy);
  } else if (!found.app_token_env && !found.signing_secret_env) {
    const remedy = `Give it app_token_env or signing_secret_env in ${file}.`;
    report.error(["chat", "channel"], `The channel ${channel} can post, but is sent no messages.`, remedy);
  }
}

/** In the order in which a message is offered to them. The first that takes it has it. */
export function listChatTriggers({ triggers }: Catalog, channel: string): [slug: string, Source<TriggerDefinition>][] {
  return [...triggers].filter(([, { value }]) => value.chat?.channel === channel).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Call once the catalog has all its triggers. */
export function checkChatOrder(catalog: Catalog): void {
  for (const channel of Object.keys(catalog.project.value.channels ?? {})) {
    const triggers = listChatTriggers(catalog, channel).map(([, source]) => source);
    for (const [index, trigger] of triggers.entries()) {
      const takesAll = ({ value }: Source<TriggerDefinition>): boolean =>
        value.when === undefined && Boolean(value.chat?.guests || !trigger.value.chat?.guests);
      const first = triggers.slice(0, index).find(takesAll);
      if (!first) continue;
      const cause = `No message reaches this trigger, since ${first.file} comes first by name and takes them all.`;
      reportTo(catalog.problems, trigger).warning(["chat"], cause, "Give that one a `when`.");
    }
  }
}
