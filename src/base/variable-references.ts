/** `${NAME}`, `${env:NAME}` and `${NAME:-default}`, as editors write them. A second `$` in front makes plain text of one. */
const REFERENCE = /(\$?)\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;

export interface VariableReference {
  name: string;
  /** For when the variable is unset or empty. */
  fallback?: string;
}

export function listReferences(text: string): VariableReference[] {
  return [...text.matchAll(REFERENCE)].flatMap(([, escaped, name = "", fallback]) =>
    escaped ? [] : { name, fallback },
  );
}

/** A value is never read for further references. */
export function fillReferences(text: string, read: (reference: VariableReference) => string): string {
  return text.replace(REFERENCE, (whole, escaped: string, name: string, fallback?: string) =>
    escaped ? whole.slice(1) : read({ name, fallback }),
  );
}

/** The first `${...}` that is no reference, such as an editor's `${input:token}`. */
export function findForeignReference(text: string): string | undefined {
  return /(?<!\$)\$\{[^{}]{0,200}\}/.exec(text.replace(REFERENCE, ""))?.[0];
}
