import { KeyRound } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Badge } from "../ui/states.tsx";
import { KeyButton } from "./key-button.tsx";

/** A missing key comes with the button that sets it. That stays afterwards, to keep the focus. */
export function KeyBadge({ env, set }: { env: string; set: boolean }): ReactNode {
  const [wasMissing] = useState(!set);
  return (
    <span className="key-badge">
      <Badge tone={set ? "good" : "bad"}>
        <KeyRound /> {env}: {set ? "set" : "missing"}
      </Badge>
      {(wasMissing || !set) && <KeyButton name={env} label={set ? "Replace" : "Set"} />}
    </span>
  );
}
