import type { ReactNode } from "react";
import { type Catalog, useCatalog } from "../../api.ts";
import { Select } from "../../ui/fields.tsx";

type Kind = keyof Catalog["declared"];

export const useDeclared = (kind: Kind): string[] => useCatalog().data?.declared[kind] ?? [];

interface DeclaredSelectProps extends Omit<Parameters<typeof Select<string>>[0], "options"> {
  kind: Kind;
  none: string;
}

/** One of the things that only dept.yaml can declare. The page never writes that file, as it names programs. */
export function DeclaredSelect({ kind, none, ...field }: DeclaredSelectProps): ReactNode {
  const names = useDeclared(kind);
  return (
    <Select
      hint={names.length === 0 && `dept.yaml has no ${kind} yet.`}
      options={[["", none], ...names.map((name) => [name, name] as const)]}
      {...field}
    />
  );
}
