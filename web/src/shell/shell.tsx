import "./shell.css";
import { Activity, Bot, ChartColumn, FlaskConical, Inbox, LogOut, Network } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useWaiting } from "../pendings/use-waiting.ts";
import { useMe } from "../session.ts";
import { Button, IconButton } from "../ui/buttons.tsx";
import { Toasts, toast } from "../ui/toast.tsx";
import logo from "./logo.svg";
import { signOut } from "./sign-in.tsx";
import { ThemeButton } from "./theme.tsx";
import { Views } from "./views.tsx";

const SECTIONS = [
  { href: "/departments", label: "Departments", Icon: Network, holds: /^\/(departments|new\/department)/ },
  { href: "/catalog", label: "Agents", Icon: Bot, holds: /^\/(catalog|agents|new\/agent)/ },
  { href: "/runs", label: "Runs", Icon: Activity, holds: /^\/(runs|chat)/ },
  { href: "/pendings", label: "Inbox", Icon: Inbox, holds: /^\/pendings/ },
  { href: "/evals", label: "Evals", Icon: FlaskConical, holds: /^\/evals/ },
  { href: "/usage", label: "Usage", Icon: ChartColumn, holds: /^\/usage/ },
];

export function Shell(): ReactNode {
  const [location] = useLocation();
  const me = useMe();
  const waiting = useWaiting();
  const count = waiting.data?.pending.length ?? 0;
  return (
    <div className="shell">
      <Button label="Skip to the content" className="skip" onClick={() => document.querySelector("main")?.focus()} />
      <header className="brand">
        <img src={logo} alt="" width={26} height={26} />
        Dept
      </header>
      <nav className="stack" aria-label="Sections">
        {SECTIONS.map(({ href, label, Icon, holds }) => (
          <Link key={href} href={href} aria-current={holds.test(location) ? "page" : undefined}>
            <Icon />
            {label}
            {href === "/pendings" && count > 0 && (
              <span className="count">{waiting.data?.next ? `${count}+` : count}</span>
            )}
          </Link>
        ))}
      </nav>
      <footer className="account">
        <span className="grow clipped muted" title={`Signed in as ${me.name}`}>
          {me.name.includes(" ") || me.name === me.role ? me.role : `${me.name} · ${me.role}`}
        </span>
        <ThemeButton />
        <IconButton icon={LogOut} label="Sign out" onClick={() => signOut().catch((error) => toast(error.message))} />
      </footer>
      <main tabIndex={-1}>
        {waiting.failureCount > 0 && (
          <p className="offline" role="status">
            The server is not answering. This page goes on when it is back.
          </p>
        )}
        <Views section={location.split("/")[1] ?? ""} />
      </main>
      <Toasts />
    </div>
  );
}
