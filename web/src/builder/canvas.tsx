import { ChevronLeft, MousePointerClick, Plus } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { getMode } from "../../../src/definitions/compile/wiring.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { Diagram, type DiagramProps } from "../ui/diagram.tsx";
import { Check, Select } from "../ui/fields.tsx";
import { Empty } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { type Editor, focusPanel } from "./editor.ts";
import { MemberPanel } from "./member-panel.tsx";
import { Palette } from "./palette.tsx";
import { drawMembers, drawSteps } from "./picture.ts";
import { SHAPES } from "./shapes.ts";
import { listAncestors, listPlaces, type Place, withDependency } from "./step-edits.ts";
import { StepPanel } from "./step-panel.tsx";
import * as edits from "./team-edits.ts";

const MODES = [
  ["topology", "Its wiring"],
  ["workflow", "A workflow"],
  ["static", "A planner, along the wiring"],
  ["dynamic", "A planner, with its own plan"],
] as const;
const PATTERNS = ["pipeline", "hub-orchestrator", "peer-to-peer"] as const;

function Toolbar({ draft, team, show, open, group }: Editor & { group?: Place }): ReactNode {
  const mode = getMode(team);
  const choosePattern = (pattern: edits.Pattern | undefined): void => {
    const refusal = edits.checkPattern(team, pattern);
    if (refusal) toast(refusal);
    else draft.set(edits.withPattern(team, pattern));
  };
  return (
    <fieldset className="row toolbar" disabled={!useMe().isAdmin}>
      <Select
        label="Driven by"
        path={["orchestration", "mode"]}
        options={MODES}
        value={mode}
        onChange={(chosen = mode) => {
          draft.set(edits.withMode(team, chosen));
          show({});
        }}
      />
      {(team.topology || mode === "topology" || mode === "static") && (
        <Select
          label="Wiring"
          path={["topology"]}
          options={PATTERNS.map((pattern) => [pattern, SHAPES[pattern].name])}
          value={team.topology?.pattern}
          onChange={choosePattern}
        />
      )}
      {edits.isPeers(team) && (
        <Check
          label="Anyone may call anyone"
          checked={!team.topology?.edges}
          onChange={(isOpen) => draft.set(edits.withOpenPeers(team, isOpen))}
        />
      )}
      {group && (
        <Button
          icon={ChevronLeft}
          label={`Leave ${group.step.id}`}
          onClick={() => open({ step: group.step.id, group: group.group?.step.id })}
        />
      )}
    </fieldset>
  );
}

type Drawing = Pick<DiagramProps, "onConnect" | "onDisconnect"> & { hint: string };

/** What it means to draw an arrow, in each kind of department. */
function chooseDrawing({ draft, team }: Editor, places: Place[]): Drawing {
  if (getMode(team) === "workflow") {
    return {
      hint: "Drag from one step's dot to another to make that one wait for it. Delete removes a chosen arrow.",
      onConnect(from, to) {
        const { step, siblings } = places.find((place) => place.step.id === from) as Place;
        const isLoop = listAncestors(step, siblings).some(({ id }) => id === to);
        if (isLoop) toast(`${from} already waits for ${to}. To loop, put the steps in a group that repeats.`);
        else draft.set(withDependency(team, from, to, true));
      },
      onDisconnect: ({ from, to }) => draft.set(withDependency(team, from, to, false)),
    };
  }
  if (edits.isPeers(team)) {
    return {
      hint: "Drag from one peer's dot to another to let it call that one. Then only drawn calls are allowed.",
      onConnect: (from, to) => draft.set(edits.withEdge(team, from, to, true)),
      onDisconnect: ({ from, to }) => draft.set(edits.withEdge(edits.withEdge(team, from, to, false), to, from, false)),
    };
  }
  if (!edits.isPipeline(team)) return { hint: "Choose a member to say when it is used, or to put it in charge." };
  return {
    hint: "Drag from one member's dot to another to make that one next.",
    onConnect(from, to) {
      const before = edits.listAliases(team).indexOf(from);
      const moved = edits.listAliases(team).indexOf(to);
      draft.set(edits.withMemberAt(team, moved, moved < before ? before : before + 1));
    },
  };
}

export function Canvas(editor: Editor): ReactNode {
  const { draft, team, catalog, focus, show, open } = editor;
  const { isAdmin } = useMe();
  const isWorkflow = getMode(team) === "workflow";
  const places = isWorkflow ? listPlaces(team) : [];
  const group = places.find(({ step }) => step.id === focus.group && step.steps);
  const place = places.find(({ step }) => step.id === focus.step);
  const index = edits.listMemberIds(team).indexOf(focus.member ?? "");
  const picture = isWorkflow ? drawSteps(team, group, draft.problems) : drawMembers(team, catalog, draft.problems);
  const { hint, ...drawing } = chooseDrawing(editor, places);
  const isChosen = index >= 0 || place !== undefined;
  // An arrow names an alias, so none can be drawn while two members have the same.
  const hasTwins = !isWorkflow && new Set(edits.listAliases(team)).size < team.members.length;
  const [startsChosen] = useState(isChosen);
  useEffect(() => void (startsChosen && focusPanel()), [startsChosen]);
  return (
    <div className="builder">
      <div className="stack tight">
        <div className="row">
          <Toolbar {...editor} group={group} />
          {isAdmin && isChosen && (
            <Button
              icon={Plus}
              label={isWorkflow ? "Add a step" : "Add a member"}
              onClick={() => open({ group: focus.group })}
            />
          )}
        </div>
        {picture.boxes.length > 0 ? (
          <Diagram
            label="Canvas"
            {...picture}
            {...(isAdmin && !hasTwins && drawing)}
            selected={isWorkflow ? focus.step : focus.member}
            onSelect={(id) => (id ? open : show)(isWorkflow ? { step: id, group: focus.group } : { member: id })}
          />
        ) : (
          <div className="diagram blank">
            <Empty icon={MousePointerClick} title={isWorkflow ? "Add the first step" : "Add the first member"}>
              Choose an agent from the list.
              {team.topology?.pattern === "hub-orchestrator" && " The first one becomes the hub."}
              {team.orchestration?.mode === "orchestrator" && " The first one becomes the planner."}
            </Empty>
          </div>
        )}
        {isAdmin && picture.boxes.length > 1 && <p className="small muted">{hint}</p>}
      </div>
      <aside className="card inspector" aria-label="Inspector" tabIndex={-1}>
        {index >= 0 && <MemberPanel {...editor} index={index} />}
        {index < 0 && place && <StepPanel key={place.path.join()} {...editor} place={place} />}
        {!isChosen && <Palette {...editor} group={group} />}
      </aside>
    </div>
  );
}
