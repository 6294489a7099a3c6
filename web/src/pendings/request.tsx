import { Fragment, type ReactNode } from "react";
import { Note } from "../ui/states.tsx";
import { Exact, hasUnseen } from "./exact.tsx";
import type { Pending } from "./use-waiting.ts";

function formatRequest({ method, url, headers, body }: NonNullable<Pending["request"]>): string {
  const head = [`${method} ${url}`, ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`)].join("\n");
  return body === undefined ? head : `${head}\n\n${body}`;
}

/** All that the decision covers. Nothing is folded away or cut short. */
export function Request({ pending }: { pending: Pending }): ReactNode {
  const wire = pending.request && formatRequest(pending.request);
  const values = Object.entries(pending.arguments ?? {}).map(
    ([name, value]) => [name, JSON.stringify(value, null, 2)] as const,
  );
  return (
    <>
      {[wire ?? "", ...values.flat()].some(hasUnseen) && (
        <Note tone="warning">
          This holds characters that are invisible or change the text's direction. Each is shown by its code.
        </Note>
      )}
      {values.length > 0 && (
        <dl className="facts arguments">
          {values.map(([name, json]) => (
            <Fragment key={name}>
              <dt className="muted">
                <Exact>{name}</Exact>
              </dt>
              <dd className="mono">
                <Exact>{json}</Exact>
              </dd>
            </Fragment>
          ))}
        </dl>
      )}
      {wire && (
        <figure className="stack tight">
          <figcaption className="small muted">The exact request, without its credential</figcaption>
          <pre>
            <Exact>{wire}</Exact>
          </pre>
        </figure>
      )}
    </>
  );
}
