import { type ReactNode, useEffect, useState } from "react";

const SHOWN_MS = 5000;

let show: (text: string) => void = () => {};

/** Says, for a moment and to screen readers too, what has just happened. */
export function toast(text: string): void {
  show(text);
}

export function Toasts(): ReactNode {
  const [latest, setLatest] = useState<{ text: string }>();
  useEffect(() => {
    show = (text) => setLatest({ text });
    const timer = latest && setTimeout(() => setLatest(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [latest]);
  return (
    <div className="toasts" role="status">
      {latest && <p>{latest.text}</p>}
    </div>
  );
}
