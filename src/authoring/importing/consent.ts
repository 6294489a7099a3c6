import { DeptError } from "../../base/errors.ts";
import type { ImportPlan, ImportStep, Preview } from "./plan.ts";

/** What a person has agreed to, beyond adding. */
export interface Consent {
  allowWider?: boolean;
  overwrite?: boolean;
}

export const listChanges = (steps: ImportStep[]): ImportStep[] =>
  steps.filter(({ preview }) => preview.change !== "none");

/** The slugs of the updates that need each kind of consent. */
export function listNeededConsent(steps: ImportStep[]): Record<keyof Consent, string[]> {
  const slugs = (key: keyof Pick<Preview, "widens" | "edited">): string[] =>
    listChanges(steps).flatMap(({ preview }) => (preview[key].length > 0 ? preview.slug : []));
  return { allowWider: slugs("widens"), overwrite: slugs("edited") };
}

export function refuseUnagreed(steps: ImportStep[], consent: Consent): void {
  const { allowWider, overwrite } = listNeededConsent(steps);
  if (allowWider.length > 0 && !consent.allowWider) {
    const cause = `${steps.some(({ preview }) => preview.change === "update") ? "The update" : "This"} gives ${allowWider.join(", ")} more access, so nothing was changed.`;
    throw new DeptError("conflict", cause, "Read what it gains, and agree with --allow-wider.");
  }
  if (overwrite.length > 0 && !consent.overwrite) {
    const cause = `The update would replace your edits to ${overwrite.join(", ")}, so nothing was changed.`;
    throw new DeptError("conflict", cause, "Give them up with --overwrite, or add it under another name with --as.");
  }
}

/** What a person is shown of a plan. */
export const previewPlan = ({ steps, ...about }: ImportPlan) => ({
  ...about,
  agents: steps.map(({ preview }) => preview),
});
