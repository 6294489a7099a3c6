import type { ReactNode } from "react";
import { Check, NumberField } from "../ui/fields.tsx";
import { Note } from "../ui/states.tsx";

export interface Price {
  input?: number;
  output?: number;
  isFree?: boolean;
}

export function PriceFields({
  model,
  price,
  onChange,
}: {
  model: string;
  price: Price;
  onChange(price: Price): void;
}): ReactNode {
  const renderRate = (rate: "input" | "output", label: string): ReactNode => (
    <NumberField label={label} required value={price[rate]} onChange={(usd) => onChange({ ...price, [rate]: usd })} />
  );
  return (
    <>
      <div role="alert">
        <Note tone="warning">
          Dept knows no price for {model}, and needs one to keep to your budgets. Nothing is saved yet.
        </Note>
      </div>
      <Check
        label="It costs nothing"
        checked={price.isFree ?? false}
        onChange={(isFree) => onChange({ ...price, isFree })}
      />
      {!price.isFree && (
        <div className="fields">
          {renderRate("input", "USD for a million tokens in")}
          {renderRate("output", "USD for a million tokens out")}
        </div>
      )}
    </>
  );
}
