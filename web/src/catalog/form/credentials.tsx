import type { ReactNode } from "react";
import type { CredentialSlot } from "../../../../src/definitions/schemas/common.ts";
import { Select, TextField } from "../../ui/fields.tsx";
import {
  AddButton,
  Lines,
  listIn,
  OtherProblems,
  orNone,
  type PartProps,
  RemoveButton,
  type Section,
} from "./parts.tsx";

const SCHEMES = { bearer: "Bearer token", basic: "Basic", raw: "Authorization, as it is", header: "Another header" };

function Slot({ draft, at }: PartProps): ReactNode {
  const { value: slot, onChange } = draft.bind<Partial<CredentialSlot>>(...at);
  const scheme = draft.bind<string>(...at, "auth_scheme");
  const setScheme = (chosen?: string): void => {
    const auth_scheme = chosen === "bearer" ? undefined : (chosen as CredentialSlot["auth_scheme"]);
    onChange({ ...slot, auth_scheme, header_name: chosen === "header" ? slot?.header_name : undefined });
  };
  return (
    <div className="stack grow">
      <div className="fields">
        <TextField label="Slot name" placeholder="shop" spellCheck={false} {...draft.bind<string>(...at, "ref")} />
        <TextField
          label="Environment variable"
          placeholder="SHOP_TOKEN"
          hint="Its name, never its value. Not needed for a stored key."
          spellCheck={false}
          {...draft.bind<string>(...at, "env")}
        />
        <Select
          label="Sent as"
          options={Object.entries(SCHEMES)}
          {...scheme}
          value={scheme.value ?? "bearer"}
          onChange={setScheme}
        />
      </div>
      {(scheme.value === "header" || slot?.header_name !== undefined) && (
        <TextField label="Header" placeholder="X-Api-Key" {...draft.bind<string>(...at, "header_name")} />
      )}
      <Lines
        draft={draft}
        at={[...at, "allowed_hosts"]}
        label="Allowed hosts"
        placeholder="shop.example.com"
        hint="One on each line. The secret goes nowhere else."
      />
      <OtherProblems draft={draft} at={at} shown={["ref", "env", "auth_scheme", "header_name", "allowed_hosts"]} />
    </div>
  );
}

export const credentials: Section = {
  title: "Credentials",
  about: "Each is a secret from the environment, .env or dept secret set. No model sees it.",
  keys: ["credential_slots"],
  Fields({ draft }) {
    const { value, onChange } = draft.bind<Partial<CredentialSlot>[]>("credential_slots");
    const slots = listIn(value);
    return (
      <>
        {slots.map((_slot, index) => (
          <fieldset key={index} className="item slot" aria-label={`Slot ${index + 1}`}>
            <Slot draft={draft} at={["credential_slots", index]} />
            <RemoveButton
              label={`Remove slot ${index + 1}`}
              onClick={() => onChange(orNone(slots.toSpliced(index, 1)))}
            />
          </fieldset>
        ))}
        <OtherProblems draft={draft} at={["credential_slots"]} shown={Object.keys(slots)} />
        <AddButton label="Add a slot" onClick={() => onChange([...slots, {}])} />
      </>
    );
  },
};
