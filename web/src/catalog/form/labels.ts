import { humanize, type Labeller } from "../../editing/labels.ts";
import { nameItem, type Schema } from "./schema.ts";

const listShapes = (schema: Schema): Schema[] => [schema, ...(schema.anyOf ?? schema.oneOf ?? []).flatMap(listShapes)];

/** The schemas that a key may have, in any alternative of its parent. */
function listChildren(parent: Schema, key: string | number): Schema[] {
  return listShapes(parent).flatMap(({ items, properties = {}, additionalProperties }) => {
    if (typeof key === "number") return items ?? [];
    return (Object.hasOwn(properties, key) ? properties[key] : additionalProperties) || [];
  });
}

/** Names the fields as the form that is drawn from this schema does. */
export function createLabeller(root: Schema): Labeller {
  return (path) => {
    const key = path.at(-1) ?? "";
    const parents = path
      .slice(0, -1)
      .reduce((schemas, step) => schemas.flatMap((one) => listChildren(one, step)), [root]);
    const variants = parents.flatMap(listShapes);
    if (typeof key === "number") {
      const list = variants.find(({ items }) => items && items.type !== "string" && items.type !== "integer");
      return list && nameItem(list);
    }
    const own = variants.find(({ properties = {} }) => Object.hasOwn(properties, key))?.properties?.[key];
    return own && (own.title ?? humanize(key));
  };
}
