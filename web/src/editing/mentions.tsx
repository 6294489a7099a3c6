import type { ReactNode } from "react";
import type { Mention } from "../../../src/authoring/aliases/mentions.ts";
import { Note, renderCode } from "../ui/states.tsx";

/** The other files that name an alias which the draft renames or removes. */
export function Mentions({ mentions = [] }: { mentions?: Mention[] }): ReactNode {
  if (mentions.length === 0) return null;
  const aliases = new Set(mentions.flatMap((mention) => mention.aliases));
  return (
    <Note tone={mentions.some(({ note }) => note) ? "warning" : "accent"}>
      <strong>Other files name {[...aliases].join(", ")}:</strong>
      <ul className="plain removals" aria-label="Files that name it">
        {mentions.map(({ file, is_mended, note = "" }) => (
          <li key={file}>
            <code>{file}</code> {is_mended && "is mended when you save. "}
            {renderCode(note)}
          </li>
        ))}
      </ul>
    </Note>
  );
}
