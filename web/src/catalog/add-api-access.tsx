import type { ReactNode } from "react";
import type { ApiChoice } from "../../../src/authoring/importing/candidate.ts";
import type { ApiListing } from "../../../src/authoring/importing/openapi/listing.ts";
import { Select, TextField } from "../ui/fields.tsx";

const OWN_WAYS = [
  ["bearer", "A bearer token"],
  ["basic", "A user and password"],
  ["header:", "A key in a header"],
  ["query:", "A key in the query"],
  ["oauth:", "OAuth, at an issuer"],
  ["none", "No key"],
] as const;

interface ApiAccessProps {
  listing: ApiListing;
  choice: ApiChoice;
  onChange(choice: ApiChoice): void;
  /** More fields, which come first. */
  children: ReactNode;
}

/** Where an API is, and how to sign in to it. */
export function ApiAccess({
  listing: { servers, schemes, needs_base_url },
  choice,
  onChange,
  children,
}: ApiAccessProps): ReactNode {
  const auth = choice.auth?.join(",");
  const [, place, name] = /^(header:|query:)(.*)$/.exec(auth ?? "") ?? [];
  const hasIssuer = choice.issuer !== undefined;
  const change = (changes: ApiChoice): void => onChange({ ...choice, ...changes });
  const chooseWay = (way: string | undefined): void =>
    change({
      auth: way && way !== "oauth:" ? [way] : undefined,
      issuer: way === "oauth:" ? "" : undefined,
      scopes: undefined,
    });
  return (
    <div className="api-fields">
      {children}
      <TextField
        label="Base URL"
        spellCheck={false}
        placeholder={servers[0] ?? "https://host/api/v1"}
        hint={needs_base_url && "The description does not say where the API is."}
        value={choice.base_url}
        onChange={(base_url) => change({ base_url })}
      />
      <Select
        label="Sign in with"
        value={hasIssuer ? "oauth:" : (place ?? auth)}
        hint={schemes.length === 0 && !auth && !hasIssuer && "The description declares no key."}
        options={[
          ["", "What the description says"],
          ...schemes.map((scheme) => [scheme.name, `${scheme.name}: ${scheme.kind}`] as const),
          ...OWN_WAYS.filter(([way]) => !schemes.some((scheme) => scheme.name === way)),
        ]}
        onChange={chooseWay}
      />
      {place && (
        <TextField
          label={place === "header:" ? "The header's name" : "The parameter's name"}
          spellCheck={false}
          value={name}
          onChange={(typed = "") => change({ auth: [place + typed] })}
        />
      )}
      {hasIssuer && (
        <>
          <TextField
            label="Issuer"
            spellCheck={false}
            value={choice.issuer}
            onChange={(issuer = "") => change({ issuer })}
          />
          <TextField
            label="Scopes"
            spellCheck={false}
            placeholder="With spaces between"
            value={choice.scopes?.join(" ")}
            onChange={(typed) => change({ scopes: typed?.split(" ") })}
          />
        </>
      )}
    </div>
  );
}
