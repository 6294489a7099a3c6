import { Plus } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { useApi } from "../api.ts";
import { formatCost, formatMoment, usd } from "../format.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { closeToHeading } from "../ui/close-to.ts";
import { Badge, Loaded } from "../ui/states.tsx";
import { AddCaller, listVars } from "./add-caller.tsx";
import { EditQuota, EndToken, type Holder, IssueToken, isAgent, nameHolder, RevokeGrant } from "./caller-dialogs.tsx";

type Token = Holder["tokens"][number];
type Action = { kind: "token" | "quota" | "revoke" } | { kind: "end"; token: Token };

function describeDeath({ state, tokens }: Holder): string {
  const at = tokens.at(-1)?.expires_at;
  return `It cannot call: its token ${state === "expired" && at ? `expired on ${formatMoment(at)}` : "was revoked"}.`;
}

function Caller({ holder, onAction }: { holder: Holder; onAction(action: Action): void }): ReactNode {
  const { isAdmin } = useMe();
  const { state, vars, max_daily_usd: quota, used_today_usd: used } = holder;
  const who = nameHolder(holder);
  const valid = holder.tokens.filter((token) => token.state === "valid");
  const button = (label: string, name: string, action: Action, className?: string): ReactNode =>
    isAdmin && <Button label={label} aria-label={name} className={className} onClick={() => onAction(action)} />;
  return (
    <li className="stack tight">
      <div className="row">
        <div className="row who">
          <strong>{who}</strong>
          <Badge>{isAgent(holder) ? "Agent" : "External"}</Badge>
          {state !== "valid" && <Badge tone="bad">{state === "expired" ? "Token expired" : "Token revoked"}</Badge>}
          {used >= quota && <Badge tone="warning">Quota spent</Badge>}
        </div>
        {!isAgent(holder) && button("New token", `New token for ${who}`, { kind: "token" })}
        {button("Edit quota", `Edit quota of ${who}`, { kind: "quota" })}
        {button("Revoke", `Revoke ${who}`, { kind: "revoke" }, "danger")}
      </div>
      <dl className="facts small">
        <dt className="muted">Today</dt>
        <dd>
          {formatCost(used, holder.assumed_today_usd)} of {usd(quota)}
          {!holder.has_own_quota && ", the project's default"}
        </dd>
        {listVars(vars) && <dt className="muted">Pinned</dt>}
        {listVars(vars) && <dd>{listVars(vars)}</dd>}
        {!isAgent(holder) && <dt className="muted">{valid.length > 1 ? "Tokens" : "Token"}</dt>}
        {state !== "valid" && <dd>{describeDeath(holder)}</dd>}
        {valid.map((token, at) => (
          <dd key={token.id} className="row">
            <span className="grow">
              Made {formatMoment(token.created_at)}.{" "}
              {token.expires_at ? `Expires ${formatMoment(token.expires_at)}.` : "Never expires."}
            </span>
            {valid.length > 1 && button("End", `End token ${at + 1} of ${who}`, { kind: "end", token })}
          </dd>
        ))}
      </dl>
    </li>
  );
}

export function Callers({ name }: { name: string }): ReactNode {
  const { isAdmin } = useMe();
  const query = useApi("GET /grants/{target}", { target: name }, 5000);
  const heading = useRef<HTMLHeadingElement>(null);
  const [open, setOpen] = useState<{ kind: "add" } | (Action & { holder: Holder })>();
  const onClose = (): void => setOpen(undefined);
  const defaultQuota = query.data?.default_daily_usd ?? 0;
  const props = { target: name, defaultQuota, onClose, onGone: () => closeToHeading(onClose, heading.current) };
  return (
    <section className="card stack">
      <div className="row">
        <h2 ref={heading} className="grow">
          Callers
        </h2>
        {isAdmin && query.data && <Button icon={Plus} label="Add a caller" onClick={() => setOpen({ kind: "add" })} />}
      </div>
      <Loaded query={query}>
        {({ callers }) =>
          callers.length === 0 ? (
            <p className="muted">Nobody has a grant yet. Members of its own departments need none.</p>
          ) : (
            <ul className="plain callers">
              {callers.map((holder) => (
                <Caller key={holder.caller} holder={holder} onAction={(action) => setOpen({ ...action, holder })} />
              ))}
            </ul>
          )
        }
      </Loaded>
      {open?.kind === "add" && <AddCaller {...props} />}
      {open?.kind === "token" && <IssueToken {...props} {...open} />}
      {open?.kind === "quota" && <EditQuota {...props} {...open} />}
      {open?.kind === "revoke" && <RevokeGrant {...props} {...open} />}
      {open?.kind === "end" && <EndToken {...props} {...open} />}
    </section>
  );
}
