import { DeptError, getMessage } from "../../../base/errors.ts";
import { ChannelError } from "../channel.ts";
import { handleMessage } from "./chat.ts";
import { connectAsBot, type SlackContext } from "./client.ts";
import { Directory } from "./directory.ts";
import type { SlackHost } from "./host.ts";
import { handleClick, handleSubmission } from "./interactions.ts";
import { payloadSchema } from "./payloads.ts";

/** Acts on what Slack sends, whether it came through a socket or in a signed request. */
export class SlackReceiver {
  readonly #host: SlackHost;
  readonly #directory = new Directory();

  constructor(host: SlackHost) {
    this.#host = host;
  }

  getContext(name: string): SlackContext {
    const { project } = this.#host.worker;
    const settings = project.catalog.project.value.channels?.[name];
    if (settings?.type !== "slack") throw new ChannelError(`dept.yaml has no Slack channel "${name}".`);
    return { name, settings, project };
  }

  async #dispatch(name: string, given: unknown): Promise<object | undefined> {
    const { data: payload } = payloadSchema.safeParse(given);
    if (!payload) return undefined;
    const context = this.getContext(name);
    const reception = { ...this.#host, context, call: connectAsBot(context, this.#host.signal) };
    if (payload.type === "view_submission") return handleSubmission(reception, payload);
    if (payload.type === "block_actions") await handleClick(reception, payload);
    else await handleMessage(reception, payload.event, this.#directory);
    return undefined;
  }

  /** Gives the body of the acknowledgement, once all that the payload causes is stored. Otherwise it throws. */
  async receive(name: string, payload: unknown): Promise<object | undefined> {
    const { worker, log } = this.#host;
    try {
      return await worker.use(() => this.#dispatch(name, payload));
    } catch (error) {
      log.error({ channel: name, error: getMessage(error) }, "could not act on what Slack sent");
      throw new DeptError("unavailable", "That could not be acted on.", "Send it again.");
    }
  }
}
