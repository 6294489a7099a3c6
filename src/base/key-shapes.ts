const KNOWN_START =
  /(^|[^a-z\d])([sprw]k[_-]|gh[pousr]_|github_pat_|glpat-|hf_|gsk_|whsec_|xox[a-z]-|xapp-|AIza)[\w-]{16}/;
const AWS_ID = /\bA[KS]IA[A-Z\d]{16}\b/;
/** Words in camel case have fewer of these than a generated key. */
const TURNS = /[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])/g;

function isGenerated(word: string): boolean {
  const turns = word.match(TURNS)?.length ?? 0;
  return word.length >= 16 && turns >= word.length * (word.length >= 28 && /\d/.test(word) ? 0.15 : 0.3);
}

/** Whether a text that should be a name holds a key, by how services write theirs. */
export function looksLikeKey(text: string): boolean {
  const hasKnownStart = KNOWN_START.test(text) && /[A-Z\d]/.test(text);
  return hasKnownStart || AWS_ID.test(text) || text.split(/[^a-z\d]+/i).some(isGenerated);
}

export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

export const isVariableName = (text: string): boolean => VARIABLE_NAME.test(text) && !looksLikeKey(text);
