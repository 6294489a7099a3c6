import { type ReactNode, useState } from "react";
import { useSearchParams } from "wouter";
import { useApi } from "../api.ts";
import { useMe } from "../session.ts";
import { Page } from "../ui/page.tsx";
import { ErrorNote, Loaded, Loading, Note } from "../ui/states.tsx";
import { KeyDialog } from "./key-dialog.tsx";
import { KeyRow } from "./key-row.tsx";
import { Models } from "./models.tsx";
import { Section } from "./section.tsx";
import { SignInRow } from "./sign-in-row.tsx";
import type { Key } from "./words.ts";

const POLL_MS = 10_000;
const SECTIONS: [kind: Key["kind"], title: string, about: string][] = [
  ["model", "Models' keys", "From the providers whose models the agents use."],
  ["agent", "Agents' keys", "For the services, MCP servers and programs that they work with."],
  ["trigger", "Triggers' secrets", "The sender signs each delivery with one."],
  ["channel", "Channels' keys", "For telling people that something waits."],
  ["unused", "Left over", "These are still stored, though no file names them."],
];

const isSpare = ({ kind, used_by, source, stored }: Key): boolean =>
  kind === "model" && used_by.length === 0 && !source && !stored;

function Keys({ keys, onChanged }: { keys: Key[]; onChanged(): void }): ReactNode {
  // A row stays where it is when its key is set or removed, and so keeps the focus.
  const [spare] = useState(() => new Set(keys.filter(isSpare).map(({ name }) => name)));
  const renderRows = (some: Key[]): ReactNode =>
    some.length > 0 && (
      <ul className="plain card key-rows">
        {some.map((key) => (
          <KeyRow key={key.name} listed={key} onChanged={onChanged} />
        ))}
      </ul>
    );
  return SECTIONS.map(([kind, title, about]) => {
    const own = keys.filter((key) => key.kind === kind);
    const others = own.filter(({ name }) => spare.has(name));
    if (own.length === 0) return null;
    return (
      <Section key={kind} title={title} about={about}>
        {renderRows(own.filter((key) => !others.includes(key)))}
        {others.length > 0 && (
          <details>
            <summary>{others.length === own.length ? "Providers" : "Other providers"}</summary>
            {renderRows(others)}
          </details>
        )}
      </Section>
    );
  });
}

function SignIns(): ReactNode {
  const { data, error, refetch } = useApi("GET /sign-ins", {}, POLL_MS);
  if (!data?.sign_ins.length) return <ErrorNote error={error} retry={refetch} />;
  return (
    <Section title="Sign-ins" about="The accounts that agents act as, at services that use OAuth.">
      <ul className="plain card key-rows">
        {data.sign_ins.map((one) => (
          <SignInRow key={`${one.agent} ${one.slot}`} signIn={one} namesAgent />
        ))}
      </ul>
    </Section>
  );
}

export default function KeysPage(): ReactNode {
  const { isAdmin } = useMe();
  const listing = useApi("GET /keys", {}, POLL_MS);
  // The models come first, and would push the rows down under the pointer.
  const isWaiting = !useApi("GET /models", {}).isFetched;
  const [params, setParams] = useSearchParams();
  const [revision, setRevision] = useState(0);
  const noteChange = (): void => setRevision(revision + 1);
  const name = params.get("name");
  const missing = listing.data?.keys.filter(({ source, used_by }) => !source && used_by.length > 0) ?? [];
  return (
    <Page title="Keys" about="What the team needs to reach its models and services. A stored key is never shown again.">
      {missing.length > 0 && (
        <Note tone="warning">
          Missing: {missing.map((key) => key.name).join(", ")}. {!isAdmin && "An admin can set keys."}
        </Note>
      )}
      <Loaded query={listing}>
        {({ keys }) =>
          isWaiting ? (
            <Loading />
          ) : (
            <>
              <Models revision={revision} />
              <Keys keys={keys} onChanged={noteChange} />
              <SignIns />
            </>
          )
        }
      </Loaded>
      {name && isAdmin && (
        <KeyDialog name={name} onSaved={noteChange} onClose={() => setParams({}, { replace: true })} />
      )}
    </Page>
  );
}
