import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Answer } from "../api.ts";
import { formatCost } from "../format.ts";
import { KeyButton } from "../keys/key-button.tsx";
import { describeCost, Findings, useModelCheck } from "../keys/model-check.tsx";
import { Button } from "../ui/buttons.tsx";
import { ErrorNote } from "../ui/states.tsx";

export type CheckOutcome = "passed" | "warned" | "skipped";

interface CheckStepProps {
  listed: Answer<"GET /models">["models"][number] | undefined;
  onDone(outcome: CheckOutcome): void;
}

export function CheckStep({ listed, onDone }: CheckStepProps): ReactNode {
  const maxUsd = listed?.max_cost_usd ?? null;
  const check = useModelCheck(maxUsd ?? 0, listed?.model);
  const checks = (check.data?.models[0] ?? listed)?.checks ?? {};
  const works = check.isSuccess && Object.values(checks).every(({ level }) => level !== "fault");
  const hasWarning = Object.values(checks).some(({ level }) => level === "warning");
  const buttons = useRef<HTMLDivElement>(null);
  const [storedKeys, setStoredKeys] = useState(0);
  // A new key outdates the findings, and the button that stored it goes with them.
  function takeKey(): void {
    check.reset();
    setStoredKeys(storedKeys + 1);
  }
  useEffect(() => {
    if (storedKeys > 0 && maxUsd !== null) buttons.current?.querySelector("button")?.focus();
  }, [storedKeys, maxUsd]);
  const label = check.isPending ? "Checking…" : check.data ? "Check again" : "Check it";
  return (
    <>
      {maxUsd !== null && <p>One small call shows whether the key and the model work. It {describeCost(maxUsd)}.</p>}
      <div role="status" className={Object.keys(checks).length > 0 ? "stack tight" : "unseen"}>
        <Findings checks={checks} />
        {check.data && (
          <p className="small muted">The check cost {formatCost(check.data.cost_usd, check.data.assumed_usd)}.</p>
        )}
      </div>
      <ErrorNote error={check.error} />
      <div className="row" ref={buttons}>
        {maxUsd !== null && (
          <Button
            label={works ? "Continue" : label}
            className="primary"
            aria-disabled={check.isPending}
            onClick={() => (works ? onDone(hasWarning ? "warned" : "passed") : check.mutate())}
          />
        )}
        {checks.key?.level === "fault" &&
          checks.key.variables.map((name) => <KeyButton key={name} name={name} onSaved={takeKey} />)}
        {!works && <Button label="Skip the check" onClick={() => onDone("skipped")} />}
      </div>
    </>
  );
}
