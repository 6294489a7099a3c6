import { readVariable } from "../channel.ts";
import type { Reception } from "./host.ts";

/** Someone who is made a guest is taken for a member this much longer. */
const KEEP_MS = 60_000;

export interface Bot {
  user?: string;
  team?: string;
}

export type Standing = "member" | "guest" | "bot";

/** What Slack says of the app and of its users. Messages that come together share one question. */
export class Directory {
  readonly #answers = new Map<string, Promise<unknown>>();

  #ask<Answer>({ context }: Reception, subject: string, ask: () => Promise<Answer>): Promise<Answer> {
    const key = `${readVariable(context, context.settings.bot_token_env)} ${subject}`;
    const known = this.#answers.get(key);
    if (known) return known as Promise<Answer>;
    const answer = ask();
    const forget = (): void => void this.#answers.delete(key);
    this.#answers.set(key, answer);
    answer.then(() => setTimeout(forget, KEEP_MS).unref(), forget);
    return answer;
  }

  identifyBot(reception: Reception): Promise<Bot> {
    return this.#ask(reception, "bot", async () => {
      const { user_id: user, team_id: team } = await reception.call((client) => client.auth.test());
      return { user, team };
    });
  }

  /** An event does not say that its author is a guest. Only Slack's record of the user does. */
  readStanding(reception: Reception, id: string, bot: Bot): Promise<Standing> {
    return this.#ask(reception, id, async () => {
      const { user } = await reception.call((client) => client.users.info({ user: id }));
      if (user?.is_bot) return "bot";
      const teams = [user?.team_id, ...(user?.enterprise_user?.teams ?? [])];
      const isGuest = user?.is_restricted || user?.is_ultra_restricted || user?.is_stranger;
      return bot.team && teams.includes(bot.team) && !isGuest ? "member" : "guest";
    });
  }
}
