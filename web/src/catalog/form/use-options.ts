import { useCatalog } from "../../api.ts";
import { DECIDERS_HINT, NO_PEOPLE } from "../../editing/deciders.ts";
import { valueAt } from "../../editing/paths.ts";
import { asList, type FieldProps } from "./binding.ts";
import { useForm } from "./context.ts";
import { readHints } from "./schema.ts";

export interface Options {
  names: string[];
  /** What to do when there are none. */
  remedy?: string;
  /** Said in place of the key's description, also when there are none. */
  hint?: string;
}

function pluck(list: unknown, key: string): string[] {
  return asList(list)
    .map((item) => valueAt(item, [key]))
    .filter((name) => typeof name === "string");
}

/** The names that a field offers. Undefined when they are not known, and so have to be typed. */
export function useOptions({ schema, path }: FieldProps): Options | undefined {
  const { draft, slug } = useForm();
  const catalog = useCatalog().data;
  const source = readHints(schema).options ?? readHints(schema.items ?? {}).options;
  const tool = path[0] === "tools" ? valueAt(draft.value, path.slice(0, 2)) : undefined;
  switch (source) {
    case undefined:
      return undefined;
    case "agents":
      return { names: pluck(catalog?.agents, "slug").filter((other) => other !== slug) };
    case "arguments":
      return tool ? { names: Object.keys(valueAt(tool, ["input_schema", "properties"]) ?? {}) } : undefined;
    case "credential_slots": {
      const names = [...new Set(pluck(draft.value.credential_slots, "ref"))];
      return { names, remedy: "Add a slot under Credentials to send a secret." };
    }
    case "people": {
      const names = catalog?.declared.people ?? [];
      return { names, hint: names.length > 0 ? DECIDERS_HINT : NO_PEOPLE };
    }
    case "tools": {
      // The tools that kits bring are known from the server's latest check.
      const checked = pluck(draft.checked?.report?.access[0]?.tools, "name").filter((name) => !name.endsWith("*"));
      const names = [...pluck(draft.value.tools, "name"), ...checked, ...(draft.value.ask_user ? ["ask_user"] : [])];
      return { names: [...new Set(names)].filter((name) => name !== valueAt(tool, ["name"])) };
    }
    default: {
      // The form never writes dept.yaml, as that file names programs.
      const names = catalog ? catalog.declared[source] : [];
      return names && { names, remedy: `dept.yaml has no ${source} yet.` };
    }
  }
}
