import "./shell.css";
import { LogOut } from "lucide-react";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { useWaiting } from "../pendings/use-waiting.ts";
import { useMe } from "../session.ts";
import { Button, IconButton } from "../ui/buttons.tsx";
import { Toasts, toast } from "../ui/toast.tsx";
import logo from "./logo.svg";
import { Navigation } from "./navigation.tsx";
import { signOut } from "./sign-in.tsx";
import { ThemeButton } from "./theme.tsx";
import { useArrival } from "./use-arrival.ts";
import { Views } from "./views.tsx";

export function Shell(): ReactNode {
  const [location] = useLocation();
  const me = useMe();
  const waiting = useWaiting();
  const main = useArrival(location);
  return (
    <div className="shell">
      <Button label="Skip to the content" className="skip" onClick={() => main.current?.focus()} />
      <header className="brand">
        <img src={logo} alt="" width={26} height={26} />
        Dept
      </header>
      <Navigation />
      <footer className="account">
        <span className="grow clipped muted" title={`Signed in as ${me.name}`}>
          {me.name.includes(" ") || me.name === me.role ? me.role : `${me.name} · ${me.role}`}
        </span>
        <ThemeButton />
        <IconButton icon={LogOut} label="Sign out" onClick={() => signOut().catch((error) => toast(error.message))} />
      </footer>
      <main ref={main} tabIndex={-1}>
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
