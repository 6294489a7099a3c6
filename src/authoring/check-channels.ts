import type { Problem } from "../base/errors.ts";
import { suggest } from "../base/suggest.ts";
import type { Catalog } from "../definitions/catalog.ts";
import { reportTo } from "../definitions/parse/source.ts";
import { listChannelVariables } from "../definitions/schemas/channels.ts";
import { MAIL_URL_FORM, parseMailServer } from "../net/mail-server.ts";

/** What would keep a notification from arriving. Variables are set for each machine and teams come and go, so it only warns. */
export function checkChannels({ project, env, files }: Catalog): Problem[] {
  const problems: Problem[] = [];
  const { warning } = reportTo(problems, project);
  const { channels = {}, notify = [], server } = project.value;
  for (const [name, channel] of Object.entries(channels)) {
    for (const [key, variable] of listChannelVariables(channel)) {
      const value = env[variable]?.trim();
      const path = ["channels", name, key];
      if (!value) {
        const message = `${variable} is not set, so the channel ${name} cannot work.`;
        problems.push({ severity: "warning", file: ".env", line: 1, message, remedy: `Add ${variable} to .env.` });
      } else if (channel.type === "email" && !parseMailServer(value)) {
        warning(path, `${variable} is not the URL of a mail server.`, MAIL_URL_FORM);
      }
    }
  }
  for (const [index, { teams = [] }] of notify.entries()) {
    for (const team of teams.filter((one) => !files.has(one))) {
      warning(["notify", index, "teams"], `There is no team "${team}".`, suggest(team, [...files.keys()]));
    }
  }
  const asksByMail = notify.findIndex(
    ({ on, channel }) => on.includes("pending") && channels[channel]?.type === "email",
  );
  if (asksByMail >= 0 && !server?.public_url) {
    const remedy = "Set server.public_url to the address at which people open the web UI.";
    warning(["notify", asksByMail], "These emails will have no link to decide by.", remedy);
  }
  return problems;
}
