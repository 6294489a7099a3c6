// Chooses the control for a schema. The controls for objects, unions, lists and maps are here too, as they recurse.

import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { isRecord } from "../../../../src/base/input-limits.ts";
import { capitalize, humanize } from "../../editing/labels.ts";
import { valueAt, withValue } from "../../editing/paths.ts";
import { ProblemCount } from "../../editing/problem-count.tsx";
import { NameField, ProblemLines, Select } from "../../ui/fields.tsx";
import { adapt, asList, type Binding, bindChild, dropEmpty, type FieldProps, listOtherProblems } from "./binding.ts";
import { useForm, type Widget } from "./context.ts";
import {
  describeUnset,
  FlagControl,
  JsonControl,
  NumberControl,
  PlainListControl,
  renderHint,
  TextControl,
  toInputProps,
  VariableControl,
} from "./controls.tsx";
import { AddButton, chooseFreeName, RemoveButton, refuseName } from "./list-parts.tsx";
import {
  createEmpty,
  describeDefault,
  listTags,
  listVariants,
  matchVariants,
  nameItem,
  readHints,
  type Schema,
} from "./schema.ts";
import { useShelf } from "./use-shelf.ts";

function chooseControl({ schema, isRequired }: FieldProps): Widget {
  const { shorthand, switchKey, isInline, isVariable } = readHints(schema);
  if (shorthand) return Shorthand;
  if (schema.anyOf || schema.oneOf || schema.enum || schema.const !== undefined) return Union;
  switch (schema.type) {
    case "string":
      return isVariable ? VariableControl : TextControl;
    case "number":
    case "integer":
      return NumberControl;
    case "boolean":
      return FlagControl;
    case "array":
      if (!schema.items || Array.isArray(schema.items)) return JsonControl;
      return ["string", "number", "integer"].includes(schema.items.type ?? "") ? PlainListControl : List;
    case "object":
      if (!schema.properties) return dropEmpty(schema.additionalProperties) ? Entries : JsonControl;
      if (switchKey) return SwitchedByKey;
      return isRequired || isInline ? Group : Switched;
    default:
      return JsonControl;
  }
}

export function SchemaField(field: FieldProps): ReactNode {
  const { schema, value, isRequired } = field;
  const { widgets } = useForm();
  const { widget } = readHints(schema);
  const Control = widget ? widgets[widget] : chooseControl(field);
  return <Control {...(isRequired ? adapt(field, value, (next) => next ?? createEmpty(schema)) : field)} />;
}

/** The props of the field for one key of an object. */
export function bindProperty(parent: Binding & { schema: Schema }, key: string): FieldProps {
  const schema = parent.schema.properties?.[key] ?? {};
  const isRequired = parent.schema.required?.includes(key);
  return { ...bindChild(parent, key), schema, label: schema.title ?? humanize(key), isRequired };
}

/** A field for each key of an object, and the problems that none of those shows. */
export function Properties({ omit, ...field }: FieldProps & { omit?: string }): ReactNode {
  const value = isRecord(field.value) ? field.value : {};
  const tags = new Map(listTags(field.schema));
  const keys = Object.entries(field.schema.properties ?? {}).flatMap(([key, schema]) => {
    const { needs } = readHints(schema);
    const isOffered = !needs || (needs.value ? value[needs.key] === needs.value : value[needs.key] !== undefined);
    return key !== omit && !tags.has(key) && (isOffered || value[key] !== undefined) ? [key] : [];
  });
  return (
    <>
      {keys.map((key) => (
        <SchemaField key={key} {...bindProperty({ ...field, value }, key)} />
      ))}
      <ProblemLines problems={listOtherProblems(field, omit ? [...keys, omit] : keys)} />
    </>
  );
}

/** The fields that belong to the switch or the choice above them. */
export function Nested({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <fieldset className="form-fields nested" aria-label={`${label}: settings`}>
      {children}
    </fieldset>
  );
}

/** An object whose fields are always in view. */
export function Group(field: FieldProps): ReactNode {
  const properties = <Properties {...adapt(field, field.value, dropEmpty)} />;
  if (field.isBare) return properties;
  return (
    <fieldset
      className="form-fields outlined item group"
      aria-label={field.label}
      data-path={JSON.stringify(field.path)}
    >
      <div>
        <h3>{field.label}</h3>
        <p className="small muted">{renderHint(field.schema)}</p>
      </div>
      {properties}
    </fieldset>
  );
}

/** An object that means something just by being there, so it stays when its last field is emptied. */
function Switched(field: FieldProps): ReactNode {
  const isOn = field.value !== undefined;
  const shelve = useShelf(isOn, field.value);
  const toggle = (turnsOn: unknown): unknown => shelve(!isOn) ?? (turnsOn && createEmpty(field.schema));
  return (
    <>
      <FlagControl {...adapt(field, isOn, toggle)} problems={isOn ? [] : field.problems} />
      {isOn && (
        <Nested label={field.label}>
          <Properties {...field} />
        </Nested>
      )}
    </>
  );
}

/** An object that is there for as long as one key of it is set. */
function SwitchedByKey(field: FieldProps): ReactNode {
  const { switchKey = "" } = readHints(field.schema);
  const isOn = field.value !== undefined;
  const shelve = useShelf(isOn, isRecord(field.value) ? field.value : {});
  const own = bindProperty(field, switchKey);
  const change: Binding["onChange"] = (next, typedIn = own.path.join()) => {
    const settings = shelve(next !== undefined);
    field.onChange(next === undefined ? undefined : withValue(settings, [switchKey], next), typedIn);
  };
  const value = isOn ? (own.value ?? describeDefault(own.schema)) : undefined;
  return (
    <>
      <SchemaField {...own} label={field.label} isRequired={false} value={value} onChange={change} />
      {isOn && (
        <Nested label={field.label}>
          <Properties {...field} omit={switchKey} />
        </Nested>
      )}
    </>
  );
}

/** An enum or a union: a choice, with the fields of what is chosen. Choosing again brings back what a variant held. */
function Union(field: FieldProps): ReactNode {
  const { schema, value, label, isRequired, problems, onChange } = field;
  const variants = listVariants(schema);
  // The default's option stands for leaving the key out, unless the schema has other words for that.
  const defaultId = readHints(schema).labels?.[""] === undefined ? describeDefault(schema) : undefined;
  const implied = variants.find(({ id, schema: variant }) => id === defaultId && variant.const !== undefined);
  // An unfinished value can match several variants. It stays with the one that it had.
  const [lastId, setLastId] = useState<string>();
  const matches = matchVariants(variants, value);
  const current = matches.find(({ id }) => id === lastId) ?? matches[0];
  if (current && current.id !== lastId) setLastId(current.id);
  const shelve = useShelf(current?.id, value);
  const choose = (id?: string): void => {
    const chosen = variants.find((variant) => variant.id === id);
    const earlier = shelve(id);
    setLastId(id);
    onChange(!chosen || chosen === implied ? undefined : (earlier ?? createEmpty(chosen.schema)));
  };
  const options = variants.map((variant) => [variant.id, variant.label] as const);
  const offersUnset = isRequired ? value === undefined : !implied;
  const hasFields = current && current.schema.const === undefined;
  return (
    <>
      <Select
        {...toInputProps(field)}
        problems={hasFields ? [] : problems}
        options={offersUnset ? [["", describeUnset(field)], ...options] : options}
        value={value === undefined ? implied?.id : (current?.id ?? JSON.stringify(value))}
        onChange={choose}
      />
      {hasFields && (
        <Nested key={current.id} label={label}>
          <SchemaField
            {...field}
            schema={current.schema}
            label={current.schema.title ?? current.label}
            isRequired
            isBare
          />
        </Nested>
      )}
    </>
  );
}

/** The fields see the long form, and the file keeps the short one while that says everything. */
function Shorthand(field: FieldProps): ReactNode {
  const { schema, path, value } = field;
  const { shorthand: key = "" } = readHints(schema);
  const shorten = (long: unknown): unknown =>
    isRecord(long) && Object.keys(long).every((other) => other === key) ? long[key] : long;
  const isShort = !isRecord(value) && value !== undefined;
  return (
    <Group
      {...adapt(field, isShort ? { [key]: value } : value, shorten)}
      schema={{ ...schema.anyOf?.find(({ properties }) => properties), description: schema.description }}
      problems={isShort ? field.problems.map((problem) => ({ ...problem, path: [...path, key] })) : field.problems}
    />
  );
}

/** The frame of a list or a map. */
function Collection({ field, onAdd, children }: { field: FieldProps; onAdd(): void; children: ReactNode }): ReactNode {
  const { schema, label, value, isBare } = field;
  return (
    <fieldset className="stack tight" aria-label={label} data-path={JSON.stringify(field.path)}>
      {!isBare && <legend>{label}</legend>}
      {!isBare && <p className="small muted">{renderHint(schema)}</p>}
      {children}
      <ProblemLines problems={listOtherProblems(field, value instanceof Object ? Object.keys(value) : [])} />
      <AddButton label={`Add ${readHints(schema).item ?? `to ${label.toLowerCase()}`}`} onClick={onAdd} />
    </fieldset>
  );
}

function List(field: FieldProps): ReactNode {
  const { items: schema = {} } = field.schema;
  const { isFolded, newItem = createEmpty(schema) } = readHints(field.schema);
  const items = asList(field.value);
  const list = adapt(field, items, dropEmpty);
  const noun = nameItem(field.schema);
  const [open, setOpen] = useState<number>();
  const add = (): void => {
    list.onChange([...items, newItem]);
    setOpen(items.length);
  };
  const remove = (index: number): void => {
    list.onChange(items.toSpliced(index, 1));
    setOpen(undefined);
  };
  const renderItem = (item: unknown, index: number): ReactNode => {
    const binding = bindChild(list, index);
    const label = `${capitalize(noun)} ${index + 1}`;
    const fields = (
      <div className="form-fields grow">
        <SchemaField {...binding} schema={schema} label={label} isRequired isBare />
      </div>
    );
    if (!isFolded) {
      return (
        <fieldset
          key={index}
          className="outlined item removable"
          aria-label={label}
          data-path={JSON.stringify(binding.path)}
        >
          {fields}
          <RemoveButton label={`Remove ${noun} ${index + 1}`} onClick={() => remove(index)} />
        </fieldset>
      );
    }
    const name = String((isRecord(item) ? item.name : item) || "unnamed");
    const isOpen = open === index;
    return (
      <fieldset key={index} className="outlined item folded" aria-label={label}>
        <div className="row">
          <button
            type="button"
            className="grow"
            aria-expanded={isOpen}
            data-path={JSON.stringify(binding.path)}
            onClick={() => setOpen(isOpen ? undefined : index)}
          >
            {isOpen ? <ChevronDown /> : <ChevronRight />}
            <code>{name}</code>
            <span className="grow clipped muted">{String(valueAt(item, ["description"]) ?? "")}</span>
            <ProblemCount problems={binding.problems} />
          </button>
          <RemoveButton label={`Remove the ${noun} ${name}`} onClick={() => remove(index)} />
        </div>
        {isOpen && fields}
      </fieldset>
    );
  };
  return (
    <Collection field={list} onAdd={add}>
      {items.map(renderItem)}
    </Collection>
  );
}

/** A map whose keys the user chooses. */
function Entries(field: FieldProps): ReactNode {
  const schema = field.schema.additionalProperties || {};
  const value = isRecord(field.value) ? field.value : {};
  const map = adapt(field, value, dropEmpty);
  const names = Object.keys(value);
  const noun = nameItem(field.schema);
  const rename = (from: string, to: string): void =>
    map.onChange(Object.fromEntries(names.map((name) => [name === from ? to : name, value[name]])));
  const add = (): void => map.onChange({ ...value, [chooseFreeName(noun, names)]: createEmpty(schema) });
  return (
    <Collection field={map} onAdd={add}>
      {names.map((name, index) => (
        <fieldset key={index} className="outlined item removable" aria-label={`${capitalize(noun)} ${index + 1}`}>
          <div className="form-fields grow">
            <NameField
              label="Name"
              value={name}
              refuse={(to) => refuseName(to, names)}
              onChange={(to) => rename(name, to)}
            />
            <SchemaField {...bindChild(map, name)} schema={schema} label="Value" isRequired isBare />
          </div>
          <RemoveButton label={`Remove the ${noun} ${name}`} onClick={() => bindChild(map, name).onChange(undefined)} />
        </fieldset>
      ))}
    </Collection>
  );
}
