import "./clamped.css";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { Button } from "./buttons.tsx";

interface ClampedProps {
  lines: number;
  /** What it holds, as in "Show the whole request". */
  name: string;
  children: ReactNode;
}

/** Shows the start of what may be long, so that it cannot push what follows out of view. */
export function Clamped({ lines, name, children }: ClampedProps): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const [isOpen, setOpen] = useState(false);
  const [isLong, setLong] = useState(false);
  useLayoutEffect(() => {
    if (isOpen) return;
    const element = box.current as HTMLElement;
    const measure = (): void => setLong(element.scrollHeight > element.clientHeight + 2);
    const sizes = new ResizeObserver(measure);
    sizes.observe(element.firstElementChild as Element);
    measure();
    return () => sizes.disconnect();
  }, [isOpen]);
  return (
    <div className="clamped">
      <div ref={box} style={{ maxHeight: isOpen ? undefined : `${lines}lh` }}>
        <div>{children}</div>
      </div>
      {isLong && (
        <Button
          label={isOpen ? "Show less" : `Show the whole ${name}`}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        />
      )}
    </div>
  );
}
