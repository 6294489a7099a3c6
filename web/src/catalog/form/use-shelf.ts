import { useState } from "react";

/**
 * For a switch whose choices have settings of their own. Gives a function that puts the current value aside, and returns
 * the one that the new choice had when it was left.
 */
export function useShelf<Value>(choice: unknown, value: Value): (next: unknown) => Value | undefined {
  const [shelf] = useState(() => new Map<unknown, Value>());
  return (next) => shelf.set(choice, value).get(next);
}
