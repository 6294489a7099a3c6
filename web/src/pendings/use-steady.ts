import { type RefObject, useLayoutEffect, useRef, useState } from "react";

/** Longer than a double click, and than it takes to stop a finger that is on its way. */
const STEADY_MS = 800;
const LOOK_MS = 100;
const SLACK_PX = 4;

/** Differs whenever something around the element has grown, shrunk or moved it. Scrolling alone leaves it the same. */
function describeLayout(element: HTMLElement): string {
  const sizes = [element.offsetTop, element.offsetLeft];
  for (let box = element.parentElement; box; box = box.parentElement) sizes.push(box.scrollHeight, box.clientHeight);
  return sizes.join();
}

export interface Steadiness {
  /** As of the last look, for drawing. */
  isSteady: boolean;
  /** Looks now, as a press must. */
  check(): boolean;
}

/**
 * Whether the element has been in its place on the screen for long enough that a press on it was meant for it. The
 * reader's own scrolling does not count as a move, and a change of `contents` does.
 */
export function useSteady(ref: RefObject<HTMLElement | null>, contents: unknown): Steadiness {
  const [isSteady, setSteady] = useState(false);
  const check = useRef((): boolean => false);
  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    let place = element.getBoundingClientRect();
    let layout = describeLayout(element);
    let movedAt = performance.now();
    let reflowedAt = movedAt;
    check.current = () => {
      const now = performance.now();
      const newPlace = element.getBoundingClientRect();
      const newLayout = describeLayout(element);
      if (newLayout !== layout) reflowedAt = now;
      const hasMoved = Math.hypot(newPlace.x - place.x, newPlace.y - place.y) > SLACK_PX;
      // A view that follows its end scrolls a moment after it has grown.
      if (hasMoved && now - reflowedAt < STEADY_MS) movedAt = now;
      place = newPlace;
      layout = newLayout;
      setSteady(now - movedAt >= STEADY_MS);
      return now - movedAt >= STEADY_MS;
    };
    const timer = setInterval(check.current, LOOK_MS);
    return () => clearInterval(timer);
  }, [ref, contents]);
  return { isSteady, check: () => check.current() };
}
