import { type ReactNode, useEffect, useState } from "react";
import { type Edited, TextField } from "./fields.tsx";

const TYPING_MS = 300;

/** A filter that is typed. It takes hold at a pause. */
export function TextFilter({ value, onChange, ...field }: Edited<string> & { placeholder?: string }): ReactNode {
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      onChange(typed || undefined);
      setTyped(undefined);
    }, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, onChange]);
  return <TextField {...field} type="search" value={typed ?? value} onChange={(text = "") => setTyped(text)} />;
}
