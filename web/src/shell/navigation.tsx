import {
  Activity,
  AlarmClock,
  Bot,
  Brain,
  ChartColumn,
  Ellipsis,
  FlaskConical,
  House,
  Inbox,
  KeyRound,
  Network,
} from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import { useWaiting } from "../pendings/use-waiting.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";

/** A phone's bar has room for these, and "More" leads to the others. */
const MAIN = [
  { href: "/", label: "Home", Icon: House, holds: /^\/(start)?$/ },
  { href: "/inbox", label: "Inbox", Icon: Inbox, holds: /^\/inbox\b/ },
  { href: "/runs", label: "Runs", Icon: Activity, holds: /^\/(runs|chat)\b/ },
  { href: "/departments", label: "Departments", Icon: Network, holds: /^\/(departments|new\/department)\b/ },
];

const OTHERS = [
  { href: "/catalog", label: "Agents", Icon: Bot, holds: /^\/(catalog|agents|new\/agent)\b/ },
  { href: "/triggers", label: "Triggers", Icon: AlarmClock, holds: /^\/(triggers|notifications)\b/ },
  { href: "/memories", label: "Memories", Icon: Brain, holds: /^\/memories\b/ },
  { href: "/keys", label: "Keys", Icon: KeyRound, holds: /^\/(keys|oauth)\b/ },
  { href: "/evals", label: "Evals", Icon: FlaskConical, holds: /^\/evals\b/ },
  { href: "/usage", label: "Usage", Icon: ChartColumn, holds: /^\/usage\b/ },
];

function WaitingCount(): ReactNode {
  const { data } = useWaiting();
  const count = data?.pending.length ?? 0;
  return count > 0 && <span className="count">{data?.next ? `${count}+` : count}</span>;
}

interface LinksProps {
  sections: typeof MAIN;
  className?: string;
  onClick?(): void;
}

function Links({ sections, ...link }: LinksProps): ReactNode {
  const [location] = useLocation();
  return sections.map(({ href, label, Icon, holds }) => (
    <Link key={href} href={href} aria-current={holds.test(location) ? "page" : undefined} {...link}>
      <Icon />
      {label}
      {href === "/inbox" && <WaitingCount />}
    </Link>
  ));
}

export function Navigation(): ReactNode {
  const [location] = useLocation();
  const [isOpen, setIsOpen] = useState(false);
  const close = (): void => setIsOpen(false);
  return (
    <>
      <nav className="stack sections" aria-label="Sections">
        <Links sections={MAIN} />
        <Links sections={OTHERS} className="other" />
        <Button
          icon={Ellipsis}
          label="More"
          aria-haspopup="dialog"
          aria-current={OTHERS.some(({ holds }) => holds.test(location)) || undefined}
          onClick={() => setIsOpen(true)}
        />
      </nav>
      {isOpen && (
        <Dialog title="More sections" onClose={close}>
          <div className="more-sections">
            <Links sections={OTHERS} onClick={close} />
          </div>
        </Dialog>
      )}
    </>
  );
}
