import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";

interface PageProps {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  /** It fills the window, and its parts scroll by themselves. */
  fill?: boolean;
  children: ReactNode;
}

export function Page({ title, about, actions, fill, children }: PageProps): ReactNode {
  return (
    <div className={fill ? "stack page fill" : "stack page"}>
      <title>{`${title} · Dept`}</title>
      <header className="row">
        <div>
          <h1>{title}</h1>
          {about && <div className="muted">{about}</div>}
        </div>
        {actions}
      </header>
      {children}
    </div>
  );
}

/** Tabs that are links, so that each has its own address. */
export function Tabs({ label, tabs }: { label: string; tabs: { href: string; label: string }[] }): ReactNode {
  const [location] = useLocation();
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(({ href, label: text }) => (
        <Link key={href} href={href} aria-current={decodeURI(href) === location ? "page" : undefined}>
          {text}
        </Link>
      ))}
    </nav>
  );
}
