import { answerChat } from "../server/app-chat/handler.ts";
import { createSite, startSite } from "../server/deployment.ts";
import { createHandler, type FetchHandler, type HandlerOptions } from "../server/handler.ts";
import { openDaemon } from "../service/daemon.ts";
import type { Service } from "../service/service.ts";
import { type ChatOptions, readChatOptions } from "./chat.ts";
import type { OpenOptions } from "./options.ts";

/** What `work: true` adds to an open project. */
export interface Deployment {
  service: Service;
  handler(options: HandlerOptions): FetchHandler;
  chat(request: Request, options: ChatOptions): Promise<Response>;
  close(drainMs: number): Promise<void>;
}

export async function openDeployment({ logLevel = "warn", ...options }: OpenOptions): Promise<Deployment> {
  const daemon = await openDaemon({ ...options, logLevel, isInApp: true });
  try {
    const site = createSite(daemon, options);
    startSite(daemon, site);
    let closing: Promise<void> | undefined;
    return {
      service: daemon,
      handler: (mounting) => createHandler(site, mounting),
      chat: (request, chatting) => answerChat(site, request, readChatOptions(chatting)),
      close: (drainMs) => (closing ??= daemon.drain(drainMs).finally(() => daemon.close())),
    };
  } catch (error) {
    await daemon.close();
    throw error;
  }
}
