import { findSecrets, isSecretName, looksRandom } from "../../net/secret-variables.ts";

/** What a README writes where the reader's own value goes, and what an editor asks its user for. */
export const BLANK = /<[^<>]+>|\{\{[^{}]+\}\}|\$\{input:|(^|[^a-z])(your|insert|replace)[_ -]|[_-]here$|xxxx|^\.\.\.$/i;
export const HAS_VARIABLE = /\$\{|\{env:/;
export const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i;
/** They pin an image or a commit. */
const DIGESTS = /sha\d+[:-]\w+|[@#][\da-f]{40}\b/g;
const SETTING = /^(true|false|none|oauth2?|\d{1,5})$/i;

/** Whether a value holds a key, by its name or by its looks. */
export function isKey(name: string, value: string): boolean {
  if (Object.values(findSecrets([{ [name]: value }])).some((found) => found.length > 0)) return true;
  const runs = value.replaceAll(DIGESTS, "").match(/[a-z\d]{16,}/gi) ?? [];
  return runs.some(looksRandom) || /\b(bearer|basic) +[^\s"']/i.test(value);
}

/** For a variable, a header or a query's parameter. A slot that was not needed costs only a command, so doubt counts. */
export function needsSlot(name: string, value: string): boolean {
  const isNamedAsKey = (isSecretName(name) || /auth$/i.test(name)) && !SETTING.test(value);
  return isNamedAsKey || isKey(name, value) || BLANK.test(value) || HAS_VARIABLE.test(value);
}
