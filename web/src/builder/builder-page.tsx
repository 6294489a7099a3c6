import "./builder.css";
import type { ReactNode } from "react";
import { useParams } from "wouter";
import { isRecord } from "../../../src/base/input-limits.ts";
import { useCatalog } from "../api.ts";
import { DraftEditor } from "../editing/draft-editor.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Builder } from "./builder.tsx";
import { labelDepartment } from "./labels.ts";
import type { Department } from "./team-edits.ts";

const isText = (value: unknown): boolean => typeof value === "string";

function isListOf(value: unknown, isItem: (item: unknown) => boolean): boolean {
  return value === undefined || (Array.isArray(value) && value.every(isItem));
}

function isStep(step: unknown): boolean {
  return isRecord(step) && isText(step.id) && isListOf(step.depends_on, isText) && isListOf(step.steps, isStep);
}

/** Other errors can be mended on the canvas. */
function isDrawable(definition: object): boolean {
  const { members = null, topology, orchestration } = definition as Partial<Department>;
  return (
    isListOf(members, (member) => isRecord(member) && isText(member.alias) && isText(member.agent)) &&
    isListOf(topology?.edges, (edge) => isListOf(edge, isText)) &&
    isListOf(orchestration?.steps, isStep)
  );
}

export default function BuilderPage(): ReactNode {
  const name = useParams<{ name: string }>().name.normalize();
  const catalog = useCatalog();
  const frame = (shown: ReactNode): ReactNode => <Page title={name}>{shown}</Page>;
  return (
    <DraftEditor<Department>
      kind="department"
      name={name}
      label={labelDepartment}
      isEditable={isDrawable}
      frame={frame}
    >
      {(draft) => <Loaded query={catalog}>{(data) => <Builder draft={draft} catalog={data} />}</Loaded>}
    </DraftEditor>
  );
}
