/** Focuses a row's first button, or the view's heading when the row has gone or has none. */
export function focusRow(row: HTMLElement | null): void {
  const target = row?.querySelector<HTMLElement>(":scope > .row > button:not(.danger)") ?? document.querySelector("h1");
  target?.focus();
}
