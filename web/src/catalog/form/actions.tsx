import type { ReactNode } from "react";
import { JsonField, NumberField, Select, TextArea, TextField } from "../../ui/fields.tsx";
import { OtherProblems, type PartProps, SlotSelect } from "./parts.tsx";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];
const HTTP_KEYS = ["method", "url", "auth_ref", "headers", "body_template", "timeout_secs", "max_response_bytes"];

function Http({ draft, at }: PartProps): ReactNode {
  const method = draft.bind<string>(...at, "method");
  const headers = draft.bind<Record<string, unknown>>(...at, "headers");
  const body = draft.bind<Record<string, unknown>>(...at, "body_template");
  return (
    <>
      <div className="address">
        <Select
          label="Method"
          options={METHODS.map((one) => [one, one])}
          {...method}
          value={String(method.value ?? "GET").toUpperCase()}
        />
        <TextField
          label="URL"
          inputMode="url"
          spellCheck={false}
          placeholder="https://shop.example.com/orders/{order_id}"
          hint="{name} stands for an argument, in the path or the query."
          {...draft.bind<string>(...at, "url")}
        />
      </div>
      <div className="fields">
        <SlotSelect draft={draft} at={[...at, "auth_ref"]} />
        <NumberField label="Seconds for each attempt" placeholder="30" {...draft.bind<number>(...at, "timeout_secs")} />
        <NumberField
          label="Most bytes in an answer"
          placeholder="1048576"
          {...draft.bind<number>(...at, "max_response_bytes")}
        />
      </div>
      <div className="cards">
        <JsonField
          label="Headers"
          hint="As JSON. Never a secret: use a credential."
          placeholder='{"Accept": "application/json"}'
          {...headers}
        />
        <JsonField
          label="Body"
          hint="As JSON. Left empty, it is the arguments not used elsewhere."
          placeholder='{"amount": "{amount}"}'
          {...body}
        />
      </div>
      <OtherProblems draft={draft} at={at} shown={["type", ...HTTP_KEYS]} />
    </>
  );
}

function Template({ draft, at }: PartProps): ReactNode {
  return (
    <>
      <TextArea
        label="Template"
        hint="The model gets this text back. {name} stands for an argument."
        {...draft.bind<string>(...at, "template")}
      />
      <OtherProblems draft={draft} at={at} shown={["type", "template"]} />
    </>
  );
}

/** By an action's `type`. */
export const ACTIONS = new Map([
  ["http", { label: "Sends an HTTP request", Fields: Http }],
  ["prompt-template", { label: "Fills in a template", Fields: Template }],
]);
