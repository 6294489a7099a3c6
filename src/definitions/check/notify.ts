import { suggest } from "../../base/suggest.ts";
import type { Report } from "../parse/source.ts";
import { isEmailAddress } from "../schemas/channels.ts";
import type { ProjectDefinition } from "../schemas/project.ts";

export function checkNotify({ notify = [], channels = {}, people = {} }: ProjectDefinition, report: Report): void {
  for (const [index, { on, channel, to }] of notify.entries()) {
    const path = ["notify", index];
    const type = Object.hasOwn(channels, channel) ? channels[channel]?.type : undefined;
    if (!type) {
      const names = Object.keys(channels);
      const remedy = names.length > 0 ? suggest(channel, names) : "Add it under `channels`.";
      report.error([...path, "channel"], `There is no channel "${channel}".`, remedy);
    } else if (to === undefined) {
      const other = on.find((event) => event !== "pending");
      if (other) {
        report.error(
          path,
          `This rule does not say who is told of "${other}".`,
          "Add `to`. Only a pending names people.",
        );
      } else if (!Object.values(people).some((person) => person[type])) {
        report.warning(path, "This rule reaches nobody.", `Add \`to\`, or give each of \`people\` their \`${type}\`.`);
      }
    } else if (type === "email") {
      for (const address of [to].flat().filter((one) => !isEmailAddress(one))) {
        const remedy = "Write a bare address, or a list of them: [ops@example.com, maria@example.com].";
        report.error([...path, "to"], `"${address}" is not an email address.`, remedy);
      }
    }
  }
}
