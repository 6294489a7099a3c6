import type { ReactNode } from "react";
import { describeRequests } from "../../../src/authoring/importing/describe-requests.ts";
import type { Preview } from "../../../src/authoring/importing/plan.ts";
import { plural } from "../format.ts";
import { Check } from "../ui/fields.tsx";
import { Badge, Note } from "../ui/states.tsx";
import { nameFields } from "./add-words.ts";
import { Facts } from "./agent-facts.tsx";

const CHANGES = { new: "New", update: "An update", none: "Up to date" };

/** What would not be seen, or would reorder the line, is spelt out. */
const revealHidden = (text: string): string =>
  text.replaceAll(/[\p{Cc}\p{Cf}]/gu, (unseen) => `\\u{${unseen.codePointAt(0)?.toString(16)}}`);

const renderLines = (lines: string[]): ReactNode[] =>
  [...new Set(lines)].map((line) => <p key={line}>{revealHidden(nameFields(line))}</p>);

function Details({ agent }: { agent: Preview }): ReactNode {
  const { wants, files, edited } = agent;
  const access = {
    Hosts: wants.hosts,
    Keys: wants.keys.map(({ name, hosts }) => `${name}, for ${hosts.join(", ") || "its programs"}`),
    ...describeRequests(agent),
    Also: wants.other,
  };
  const rows = {
    ...(Object.values(access).flat().length > 0 ? access : { Access: ["It wants no host, key or write."] }),
    Brings: files.length > 1 ? [`${plural(files.length - 1, "file")} of knowledge or skills`] : [],
    "Left out": agent.left_out,
  };
  const cautions = [
    ...agent.warnings,
    ...agent.widens.map((phrase) => `Wider: it ${phrase}.`),
    ...edited.map((file) => `It replaces your edit of ${file}.`),
  ];
  return (
    <>
      <Facts rows={Object.fromEntries(Object.entries(rows).map(([title, lines]) => [title, renderLines(lines)]))} />
      {[...new Set(cautions)].map((caution) => (
        <Note key={caution} tone="warning">
          {revealHidden(nameFields(caution))}
        </Note>
      ))}
      <details>
        <summary className="mono small">{agent.file}</summary>
        <pre>{agent.text}</pre>
      </details>
    </>
  );
}

interface AgentPreviewProps {
  agent: Preview;
  isChosen: boolean;
  onChoose(isChosen: boolean): void;
  children?: ReactNode;
}

/** All that an agent wants is shown for as long as it is chosen. */
export function AgentPreview({ agent, isChosen, onChoose, children }: AgentPreviewProps): ReactNode {
  const { slug, change, description = "" } = agent;
  return (
    <article className="card stack agent-card" aria-label={slug}>
      <header className="row">
        <div className="grow">
          <Check label={<strong>{slug}</strong>} checked={isChosen} disabled={change === "none"} onChange={onChoose} />
        </div>
        <Badge tone={agent.widens.length > 0 ? "warning" : "neutral"}>{CHANGES[change]}</Badge>
      </header>
      {description && (
        <p className="muted">{description.length > 200 ? `${description.slice(0, 200)}…` : description}</p>
      )}
      {isChosen && <Details agent={agent} />}
      {children}
    </article>
  );
}
