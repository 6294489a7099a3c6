import type { ReactNode, Ref } from "react";
import { type Edited, TextField } from "../ui/fields.tsx";
import "./keys.css";

/** It is no password field, since a browser would offer to keep what is typed in one. */
export function KeyField(props: Edited<string> & { required?: boolean; ref?: Ref<HTMLInputElement> }): ReactNode {
  return (
    <TextField
      {...props}
      className="key-field mono"
      spellCheck={false}
      autoCapitalize="off"
      autoCorrect="off"
      data-1p-ignore
      data-lpignore="true"
      onPaste={(event) => {
        // A field of one line would turn a key's own line breaks into spaces.
        const pasted = event.clipboardData.getData("text").trim();
        if (!pasted.includes("\n")) return;
        event.preventDefault();
        props.onChange(pasted);
      }}
    />
  );
}
