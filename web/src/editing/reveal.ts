import type { Path } from "./paths.ts";

/** A view, a panel and a fold may each need a frame to appear. */
const MAX_FRAMES = 12;
const CONTROL = "input, select, textarea, button";

const nextFrame = (): Promise<number> => new Promise(requestAnimationFrame);

function findNearest(path: Path): { element: HTMLElement; isExact: boolean } | undefined {
  const marked = [...document.querySelectorAll<HTMLElement>("main [data-path]")];
  for (let length = path.length; length > 0; length--) {
    const wanted = JSON.stringify(path.slice(0, length));
    const element = marked.findLast(({ dataset }) => dataset.path === wanted);
    if (element) return { element, isExact: length === path.length };
  }
  return undefined;
}

/** Unfolds what hides the field for a path, or the nearest around it, and gives it the focus. */
export async function revealField(path: Path): Promise<void> {
  let found: ReturnType<typeof findNearest>;
  for (let frame = 0; frame < MAX_FRAMES && !found?.isExact; frame++) {
    await nextFrame();
    found = findNearest(path);
    if (found?.element.ariaExpanded === "false") found.element.click();
  }
  if (!found) return;
  const { element } = found;
  const invalid = element.querySelector<HTMLElement>("[aria-invalid=true]");
  const control = element.matches(CONTROL) ? element : (invalid ?? element.querySelector<HTMLElement>(CONTROL));
  for (const fold of document.querySelectorAll("details")) if (fold.contains(control ?? element)) fold.open = true;
  control?.focus({ preventScroll: true });
  (control ?? element).scrollIntoView({ block: "center" });
}
