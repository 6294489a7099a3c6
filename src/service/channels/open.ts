import type { ChannelSettings } from "../../definitions/schemas/channels.ts";
import type { Project } from "../../engine/project.ts";
import { type Channel, type ChannelContext, ChannelError } from "./channel.ts";

type Opener<Settings extends ChannelSettings> = (context: ChannelContext<Settings>) => Promise<Channel>;

/** Each type's code is loaded when it first has something to send. */
const TYPES: { [Settings in ChannelSettings as Settings["type"]]?: Opener<Settings> } = {
  email: async (context) => (await import("./email/channel.ts")).createEmailChannel(context),
  slack: async (context) => (await import("./slack/channel.ts")).createSlackChannel(context),
};

/** A channel is opened for each try, so it follows the files, and must hold nothing open between calls. */
export async function openChannel(project: Project, name: string): Promise<Channel> {
  const { channels = {} } = project.catalog.project.value;
  const settings = Object.hasOwn(channels, name) ? channels[name] : undefined;
  const open = settings && (TYPES[settings.type] as Opener<ChannelSettings> | undefined);
  if (!settings || !open) throw new ChannelError(`dept.yaml has no channel "${name}".`);
  return open({ name, settings, project });
}
