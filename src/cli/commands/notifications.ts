import { type Command, Option } from "commander";
import { plural } from "../../base/text.ts";
import { NOTIFICATION_STATUSES } from "../../journal/notifications.ts";
import type { NotificationSearch, ShownNotification } from "../../service/operations/notifications.ts";
import { EXIT } from "../exit-codes.ts";
import { withService } from "../invocation.ts";
import { parseCount } from "../options.ts";
import { printJson, printResult } from "../output.ts";
import { printTable } from "../table.ts";

async function printNotifications(notifications: ShownNotification[], whenEmpty: string, json?: boolean) {
  if (json) return printJson({ notifications });
  const rows = notifications.map(({ id, event, run_id, channel, to, created_at, status, error }) => [
    ...[id, event, run_id ?? "", `${channel} ${to}`, created_at],
    error ? `${status}: ${error}` : status,
  ]);
  await printTable(["NOTIFICATION", "EVENT", "RUN", "TO", "CREATED", "STATUS"], rows, whenEmpty);
}

export function addNotifications(program: Command): void {
  const group = program.command("notifications").description("see what people were told, and test the channels");
  group
    .command("list", { isDefault: true })
    .description("list notifications, newest first")
    .addOption(new Option("--status <status>", "only those in this state").choices(NOTIFICATION_STATUSES))
    .option("--run <run>", "only those about this run")
    .option("-n, --limit <count>", "how many", parseCount, 50)
    .action((search: NotificationSearch, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const whenEmpty = (search.status ?? search.run) ? "No notification matches." : "There are no notifications.";
        await printNotifications(await operator.notifications.list(search), whenEmpty, json);
      }),
    );
  group
    .command("test")
    .description("send a test message to each address in `notify`")
    .argument("[channel]", "only through this one")
    .option("--to <address>", "to this address in their place")
    .action((channel: string | undefined, { to }: { to?: string }, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const results = await operator.notifications.test(channel, to);
        if (results.some(({ error }) => error)) process.exitCode = EXIT.failed;
        if (json) return printJson({ results });
        const rows = results.map(({ channel, to, error }) => [channel, to, error ?? "sent"]);
        await printTable(["CHANNEL", "TO", "RESULT"], rows, "");
      }),
    );
  group
    .command("retry")
    .description("queue again those that have failed")
    .argument("[id]", "only this one")
    .action((id: string | undefined, _flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const queued = await operator.notifications.retry(id);
        const text = `Queued ${plural(queued, "notification")} for \`dept serve\` or \`dept notifications send\`.`;
        printResult(json, { queued }, text);
      }),
    );
  group
    .command("send")
    .description("send what is due, where no server is running")
    .action((_flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const waiting = await operator.notifications.send();
        if (waiting.some(({ error }) => error)) process.exitCode = EXIT.failed;
        await printNotifications(waiting, "Nothing is left to send.", json);
      }),
    );
}
