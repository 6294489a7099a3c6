import { flushSync } from "react-dom";

/** Closes a dialog whose button is about to go, and gives the focus to a heading that stays. */
export function closeToHeading(close: () => void, heading: HTMLElement | null = document.querySelector("h1")): void {
  flushSync(close);
  if (!heading) return;
  heading.tabIndex = -1;
  heading.focus({ preventScroll: true });
}
