import type { LucideIcon } from "lucide-react";
import { type ReactNode, useId } from "react";
import { renderCode, type Tone } from "../ui/states.tsx";

export function Panel({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  const id = useId();
  return (
    <section className="card home-panel" aria-labelledby={id}>
      <header className="row">
        <h2 id={id} className="grow">
          {title}
        </h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

interface ItemProps {
  icon: LucideIcon;
  tone: Tone;
  title: ReactNode;
  about: ReactNode;
  /** The words of a service or a file, which may be long. */
  quote?: string;
  /** What settles it. */
  children?: ReactNode;
}

export function Item({ icon: Icon, tone, title, about, quote, children }: ItemProps): ReactNode {
  return (
    <li className="home-item" data-tone={tone}>
      <Icon />
      <div>
        <h3>{title}</h3>
        <p className="muted">{about}</p>
        {quote && <p className="small muted quote">{renderCode(quote)}</p>}
      </div>
      {children && <div className="row">{children}</div>}
    </li>
  );
}
