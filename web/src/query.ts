/** A query string of those values that are not undefined or empty. */
export function formatQuery(values: object): string {
  return String(new URLSearchParams(Object.entries(values).filter(([, value]) => value !== undefined && value !== "")));
}
