import { ArrowLeft, ArrowRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { findEntry, getMode, listRoutes } from "../../../src/definitions/compile/wiring.ts";
import { path } from "../api.ts";
import { Mentions } from "../editing/mentions.tsx";
import { listRenamings } from "../editing/model/notes.ts";
import { type Path, valueAt, withValue } from "../editing/paths.ts";
import { Button } from "../ui/buttons.tsx";
import { Choices, NameField, NumberField, ProblemLines, Select, TextArea } from "../ui/fields.tsx";
import type { Editor } from "./editor.ts";
import { Gates } from "./gates.tsx";
import { checkName } from "./names.ts";
import { FAILURES, Panel } from "./panel.tsx";
import * as edits from "./team-edits.ts";

type MemberProps = Editor & { index: number };

/** Its place in the team: who leads, and the order of a pipeline. */
function Standing({ draft, team, index }: MemberProps): ReactNode {
  const alias = team.members[index]?.alias;
  const posts: [isOpen: boolean, words: string, at: Path][] = [
    [team.orchestration?.mode === "orchestrator", "Make it the planner", ["orchestration", "planner"]],
    [team.topology?.pattern === "hub-orchestrator", "Make it the hub", ["topology", "hub"]],
    [edits.isPeers(team) && alias !== findEntry(team), "Start here", ["topology", "entry"]],
  ];
  const open = posts.filter(([isOpen, , at]) => isOpen && valueAt(team, at) !== alias);
  const move = (by: number): void => draft.set(edits.withMemberAt(team, index, index + by));
  if (open.length === 0 && !edits.isPipeline(team)) return null;
  return (
    <div className="row">
      {open.map(([, words, at]) => (
        <Button key={words} label={words} onClick={() => draft.set(withValue(team, at, alias))} />
      ))}
      {edits.isPipeline(team) && (
        <>
          <Button icon={ArrowLeft} label="Earlier" data-repeatable disabled={index === 0} onClick={() => move(-1)} />
          <button type="button" data-repeatable disabled={index === team.members.length - 1} onClick={() => move(1)}>
            Later <ArrowRight />
          </button>
        </>
      )}
    </div>
  );
}

function Callees({ draft, team, alias }: Editor & { alias: string }): ReactNode {
  const aliases = edits.listAliases(team);
  const choose = (callees: string[] = []): void => {
    const edges = team.topology?.edges ?? aliases.flatMap((from) => listRoutes(team, from).map((to) => [from, to]));
    const kept = edges.filter(([from, to]) => from !== alias || callees.includes(to as string));
    const added = callees.filter((to) => !kept.some((edge) => edge[0] === alias && edge[1] === to));
    draft.set(withValue(team, ["topology", "edges"], [...kept, ...added.map((to) => [alias, to])]));
  };
  const options = aliases.filter((other) => other !== alias && other !== team.orchestration?.planner);
  return <Choices label="May call" options={options} value={listRoutes(team, alias)} onChange={choose} />;
}

export function MemberPanel(editor: MemberProps): ReactNode {
  const { draft, team, catalog, focus, show, index } = editor;
  const { alias, agent } = team.members[index] as edits.Department["members"][number];
  const listed = catalog.agents.find(({ slug }) => slug === agent);
  const bind = <Value,>(key: string) => draft.bind<Value>("members", index, key);
  const aliases = edits.listAliases(team);
  const isRouted = getMode(team) !== "workflow" && !edits.isPipeline(team);
  const isCalled = isRouted && (edits.isPeers(team) || alias !== findEntry(team));
  const rename = (to: string): void => {
    draft.set(edits.withAlias(team, index, to));
    show({ ...focus, member: to });
  };
  const { base, value } = draft.state.step;
  const earlier = listRenamings(base.definition, value).reduceRight(
    (now, { key, from, to }) => (key === "alias" && to === now ? from : now),
    alias,
  );
  const mentions = draft.checked?.mentions?.filter(
    ({ aliases: named }) => earlier !== alias && named.includes(earlier),
  );
  const own = draft.bind("members", index).problems.filter((problem) => problem.path?.length === 2);
  return (
    <Panel {...editor} kind="member" name={alias} without={() => edits.withoutMember(team, index)}>
      <ProblemLines problems={own} />
      <NameField
        key={index}
        label="Alias"
        path={bind("alias").path}
        hint="Name it for its job. Models choose by these names."
        problems={bind("alias").problems}
        value={alias}
        refuse={(name) => checkName(name, aliases)}
        onChange={rename}
      />
      <Mentions mentions={mentions} />
      <Select
        label="Agent"
        options={catalog.agents.map(({ slug, name }) => [slug, name])}
        hint={listed && <Link href={path`/agents/${agent}`}>See its tools and keys</Link>}
        {...bind<string>("agent")}
      />
      <Standing {...editor} />
      {isCalled && (
        <>
          <TextArea label="Use when" placeholder="invoices, charges, refunds" {...bind<string>("use_when")} />
          <TextArea label="Not for" placeholder="delivery questions" {...bind<string>("not_for")} />
        </>
      )}
      {edits.isPeers(team) && <Callees {...editor} alias={alias} />}
      <Select
        label="If it fails"
        hint={`By default, ${isRouted ? "its caller is told and goes on" : "the run fails"}.`}
        options={FAILURES}
        {...bind<"continue" | "fail">("on_failure")}
      />
      <div className="fields">
        <NumberField label="Budget (USD)" placeholder="The run's" {...bind<number>("max_budget_usd")} />
        <NumberField label="Seconds a task" placeholder="The run's" {...bind<number>("timeout_secs")} />
        <NumberField label="Turns a task" placeholder="The run's" {...bind<number>("max_turns")} />
      </div>
      <Gates draft={draft} at={["members", index]} tools={listed?.tools ?? []} />
    </Panel>
  );
}
