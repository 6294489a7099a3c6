import { type RefObject, useLayoutEffect, useRef, useState } from "react";

/** A card keeps its height once it is decided, so that no card below it moves. */
export function useOpenHeight(card: RefObject<HTMLElement | null>, isOver: boolean) {
  const height = useRef<number>(undefined);
  const [isTall, setTall] = useState(false);
  useLayoutEffect(() => {
    if (isOver) return;
    const element = card.current as HTMLElement;
    const sizes = new ResizeObserver(() => {
      height.current = element.getBoundingClientRect().height;
      setTall(height.current > (element.closest("main")?.clientHeight ?? innerHeight));
    });
    sizes.observe(element);
    return () => sizes.disconnect();
  }, [card, isOver]);
  /** `isTall`: its top is out of view when its buttons are in it. */
  return { minHeight: isOver ? height.current : undefined, isTall };
}

/** Takes the keyboard to the top of the next card that the reader may decide. False when there is none. */
export function focusNextCard(card: HTMLElement): boolean {
  const all = [...document.querySelectorAll<HTMLElement>(".pending")];
  const at = all.indexOf(card);
  const next = [...all.slice(at + 1), ...all.slice(0, at)].find((one) => one.querySelector(".undecided"));
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "start" });
  return next !== undefined;
}

/** When a part of a card goes away with the focus in it, the focus goes to the place that held it. */
export function useHandOverFocus(part: RefObject<HTMLElement | null>): void {
  useLayoutEffect(() => {
    const element = part.current as HTMLElement;
    return () => {
      if (element.contains(document.activeElement))
        element.closest<HTMLElement>(".decision")?.focus({ preventScroll: true });
    };
  }, [part]);
}
