import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, refresh } from "../api.ts";
import { usd } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { NumberField } from "../ui/fields.tsx";
import { toast } from "../ui/toast.tsx";

function CapDialog({ cap, onClose }: { cap: number | null; onClose(): void }): ReactNode {
  const [typed, setTyped] = useState(cap ?? undefined);
  const request = useMutation({
    mutationFn: () => api("PUT /daily-cap", { body: { max_daily_usd: Number(typed) } }),
    onSuccess({ max_daily_usd }) {
      toast(max_daily_usd === null ? "There is no daily cap." : `The daily cap is now ${usd(max_daily_usd)}.`);
      refresh("/overview", "/runs");
      onClose();
    },
  });
  return (
    <FormDialog
      title="The daily cap"
      confirm="Save"
      back="Back"
      isReady={typeof typed === "number"}
      request={request}
      onSubmit={request.mutate}
      onClose={onClose}
    >
      <NumberField
        label="The most that all runs may spend in a day, in USD"
        hint="A run that would pass it stops, and can be resumed. The day starts at midnight UTC."
        inputMode="decimal"
        value={typed}
        onChange={setTyped}
        required
      />
    </FormDialog>
  );
}

export function CapButton({ cap }: { cap: number | null }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <div className="row">
      <Button label={cap === null ? "Set a daily cap" : "Change the cap"} onClick={() => setOpen(true)} />
      {isOpen && <CapDialog cap={cap} onClose={() => setOpen(false)} />}
    </div>
  );
}
