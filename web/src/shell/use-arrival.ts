import { type RefObject, useEffect, useRef } from "react";

/** A view may load in steps, so its heading takes the focus whenever that is lost, until the person acts. */
function focusHeading(main: HTMLElement): () => void {
  const focus = (): void => {
    const heading = main.querySelector("h1");
    if (heading) heading.tabIndex = -1;
    (heading ?? main).focus({ preventScroll: true });
  };
  const loading = new MutationObserver(() => {
    if (document.activeElement === main || document.activeElement === document.body) focus();
  });
  const stop = new AbortController();
  const end = (): void => {
    loading.disconnect();
    stop.abort();
  };
  // A view may have put the focus in a field of its own.
  if (document.activeElement === main || !main.contains(document.activeElement)) focus();
  loading.observe(main, { childList: true, subtree: true });
  for (const type of ["keydown", "pointerdown"]) addEventListener(type, end, { capture: true, signal: stop.signal });
  return end;
}

/**
 * Does for a change of view what a browser does for a new page: it is read from its heading, and Back
 * returns to where it was scrolled. A view's tabs and filters are no such change.
 */
export function useArrival(location: string): RefObject<HTMLElement | null> {
  const main = useRef<HTMLElement>(null);
  const view = location.split("/").slice(0, 3).join("/");
  const history = useRef({ view, isBack: false, scrolled: new Map<string, number>() }).current;

  useEffect(() => {
    const stop = new AbortController();
    const options = { capture: true, signal: stop.signal };
    const noteScroll = (): unknown => history.scrolled.set(history.view, main.current?.scrollTop ?? 0);
    const noteAction = (): void => {
      history.isBack = false;
    };
    const noteBack = (): void => {
      history.isBack = true;
    };
    addEventListener("scroll", noteScroll, options);
    addEventListener("popstate", noteBack, options);
    for (const type of ["keydown", "click"]) addEventListener(type, noteAction, options);
    return () => stop.abort();
  }, [history]);

  useEffect(() => {
    if (!main.current || history.view === view) return;
    history.view = view;
    if (!history.isBack) history.scrolled.delete(view);
    main.current.scrollTop = history.scrolled.get(view) ?? 0;
    return focusHeading(main.current);
  }, [view, history]);
  return main;
}
