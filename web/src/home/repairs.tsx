import { AlarmClockOff, BellOff, CirclePause, FileWarning, KeyRound, LogIn } from "lucide-react";
import type { ReactElement } from "react";
import { formatQuery, path } from "../api.ts";
import { SignInButton } from "../sign-ins/sign-in-button.tsx";
import { formatRelative } from "../triggers/times.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Item } from "./parts.tsx";
import { countOf, type Overview } from "./words.ts";

type SetKey = (name: string) => void;

const ALL_OF = new Intl.ListFormat("en");
const MAX_NAMES = 3;

function listSome(names: string[]): string {
  const rest = names.length - MAX_NAMES;
  return ALL_OF.format(rest > 0 ? [...names.slice(0, MAX_NAMES), countOf(rest, "other")] : names);
}

function showKey({ name, used_by, locked }: Overview["keys"][number], setKey?: SetKey): ReactElement {
  return (
    <Item
      key={`key ${name}`}
      icon={KeyRound}
      tone="bad"
      title={`${name} is not set`}
      about={`Needed by ${listSome(used_by)}`}
    >
      {locked || !setKey ? (
        <ButtonLink href={`/keys?${formatQuery({ name })}`} label="Open the keys" />
      ) : (
        <Button label="Set the key" onClick={() => setKey(name)} />
      )}
    </Item>
  );
}

function showSignIn({ agent, slot, note }: Overview["sign_ins"][number]): ReactElement {
  const title = `${agent} needs a sign-in to ${slot}`;
  return (
    <Item key={title} icon={LogIn} tone="warning" title={title} about={note ?? "Its calls there wait until then."}>
      <SignInButton agent={agent} slot={slot} />
    </Item>
  );
}

function showFile({ file, kind, name, count, line, message, remedy }: Overview["files"][number]): ReactElement {
  const title = `${file} has ${count === 1 ? "an error" : countOf(count, "error")}`;
  const about = line > 0 ? `Line ${line}: ${message}` : message;
  return (
    <Item key={title} icon={FileWarning} tone="bad" title={title} about={about} quote={remedy}>
      {kind && name && <ButtonLink href={`/${kind}s${path`/${name}`}`} label={`Open the ${kind}`} />}
    </Item>
  );
}

function showHeld({ name, count, since, run_id }: Overview["held"][number]): ReactElement {
  const title = `${countOf(count, "run")} of ${name} cannot go on`;
  return (
    <Item key={title} icon={CirclePause} tone="bad" title={title} about={`Held up ${formatRelative(since)}`}>
      <ButtonLink href={path`/runs/${run_id}`} label="See why" />
    </Item>
  );
}

function showMissed({ name, count, last_at, is_refused, note }: Overview["triggers"]["missed"][number]): ReactElement {
  const title = `The trigger ${name} ${is_refused ? "could not start its run" : "missed its run"}`;
  const about =
    count > 1 ? `${countOf(count, "time")}, the last ${formatRelative(last_at)}` : `Once, ${formatRelative(last_at)}`;
  return (
    <Item
      key={title}
      icon={AlarmClockOff}
      tone={is_refused ? "bad" : "warning"}
      title={title}
      about={about}
      quote={note}
    >
      <ButtonLink href={path`/triggers/${name}`} label="Open the trigger" />
    </Item>
  );
}

function showUndelivered({ channel, count, last_at, error }: Overview["undelivered"][number]): ReactElement {
  const title = `${countOf(count, "notification")} could not be delivered`;
  const about = `Through ${channel} · ${count > 1 ? "the last " : ""}${formatRelative(last_at)}`;
  return (
    <Item key={`channel ${channel}`} icon={BellOff} tone="warning" title={title} about={about} quote={error}>
      <ButtonLink href="/notifications" label="Open notifications" />
    </Item>
  );
}

/** What keeps the team from working until somebody mends it. Causes come before their effects. */
export function listRepairs(
  { files, keys, sign_ins, held, triggers, undelivered }: Overview,
  setKey?: SetKey,
): ReactElement[] {
  return [
    ...files.map(showFile),
    ...keys.map((key) => showKey(key, setKey)),
    ...sign_ins.map(showSignIn),
    ...held.map(showHeld),
    ...triggers.missed.map(showMissed),
    ...undelivered.map(showUndelivered),
  ];
}
