import { createContext, type ReactNode, use } from "react";
import type { FormHints } from "../../../../src/definitions/schemas/form.ts";
import type { WrittenAgent } from "../../../../src/kits/index.ts";
import type { Draft } from "../../editing/use-draft.ts";
import type { FieldProps } from "./binding.ts";

export type Widget = (field: FieldProps) => ReactNode;

/** What every field of the form can see. */
export interface Form {
  draft: Draft<WrittenAgent>;
  slug: string;
  widgets: Record<NonNullable<FormHints["widget"]>, Widget>;
}

export const FormContext = createContext<Form | undefined>(undefined);

export function useForm(): Form {
  const form = use(FormContext);
  if (!form) throw new Error("A field is outside the agent's form.");
  return form;
}
