import { CircleHelp, Hand, LogIn, MessageCircleQuestion } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { path } from "../api.ts";
import { formatRelative } from "../triggers/times.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { Item, Panel } from "./parts.tsx";
import { describeWaiting, type Waiting } from "./words.ts";

const ICONS = { approval: Hand, question: MessageCircleQuestion, outcome_unknown: CircleHelp, sign_in: LogIn };
const VERBS = { approval: "Review", question: "Answer", outcome_unknown: "Settle", sign_in: "Open" };
const ANY_OF = new Intl.ListFormat("en", { type: "disjunction" });

function Group({ group }: { group: Waiting }): ReactNode {
  const { name, kind, count, since, is_mine, deciders, pending_id } = group;
  const age = `${count > 1 ? "the oldest asked" : "asked"} ${formatRelative(since)}`;
  const who = deciders?.length ? ` · for ${ANY_OF.format(deciders)}` : "";
  const verb = is_mine ? VERBS[kind] : "See";
  return (
    <Item
      icon={ICONS[kind]}
      tone={is_mine ? "accent" : "neutral"}
      title={describeWaiting(group)}
      about={`${name} · ${age}${who}`}
    >
      <ButtonLink
        href={path`/inbox/${pending_id}`}
        label={count > 1 ? `${verb} the oldest` : verb}
        className={is_mine ? "primary" : undefined}
      />
    </Item>
  );
}

export function WaitingPanel({ title, groups }: { title: string; groups: Waiting[] }): ReactNode {
  if (groups.length === 0) return null;
  return (
    <Panel title={title} aside={<Link href="/inbox">Open the inbox</Link>}>
      <ul className="plain">
        {groups.map((group) => (
          <Group key={group.pending_id} group={group} />
        ))}
      </ul>
    </Panel>
  );
}
