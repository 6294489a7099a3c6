import "./pending-card.css";
import type { ReactNode } from "react";
import { flatten, type Leaf } from "../../../src/base/flatten.ts";
import { Exact } from "./exact.tsx";
import type { Sending } from "./use-waiting.ts";

const LONG = 120;

type Line = Leaf & { was?: string; isNew?: boolean; isGone?: boolean };

const isLong = ({ name, text }: Leaf): boolean => name.length + text.length > LONG || /\n/.test(name + text);

function compare(now: Leaf[], before: Leaf[] | undefined): Line[] {
  if (!before) return now;
  const old = new Map(before.map(({ name, text }) => [name, text]));
  const names = new Set(now.map(({ name }) => name));
  return [
    ...now.map((leaf) => (old.get(leaf.name) === leaf.text ? leaf : { ...leaf, was: old.get(leaf.name), isNew: true })),
    ...before.flatMap(({ name, text }) => (names.has(name) ? [] : { name, text: "", was: text, isGone: true })),
  ];
}

function Value({ text, was, isNew, isGone }: Line): ReactNode {
  const value = text ? <Exact>{text}</Exact> : <i className="muted">{isGone ? "left out" : "empty"}</i>;
  return (
    <>
      {was !== undefined && (
        <>
          <del>
            <span className="unseen">was </span>
            <Exact>{was}</Exact>
          </del>{" "}
          <span className="unseen">now </span>
        </>
      )}
      {isNew || isGone ? <ins>{value}</ins> : value}
    </>
  );
}

interface ValuesProps {
  values: unknown;
  /** What they were before a change, which is then marked. */
  before?: unknown;
}

/** A JSON value as a list, whole. Long parts come last, so that none of them can push a short one away. */
export function Values({ values, before }: ValuesProps): ReactNode {
  const lines = compare(flatten(values), before === undefined ? undefined : flatten(before));
  if (lines.length === 0) return <p className="muted">It has no arguments.</p>;
  return (
    <dl className="values">
      {[...lines.filter((line) => !isLong(line)), ...lines.filter(isLong)].map((line, at) => (
        <div key={at} className={isLong(line) ? "long" : undefined}>
          <dt>
            <Exact>{line.name}</Exact>
          </dt>
          <dd>
            <Value {...line} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function formatRequest({ method, url, headers, body }: NonNullable<Sending["request"]>): string {
  const head = [`${method} ${url}`, ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`)].join("\n");
  return body === undefined ? head : `${head}\n\n${body}`;
}

interface ActionProps {
  label: string;
  sending: Sending;
  before?: Sending["arguments"];
}

/** All that a decision covers: readable first, then to the byte. */
export function Action({ label, sending: { arguments: values = {}, request }, before }: ActionProps): ReactNode {
  const target = request && URL.canParse(request.url) ? `: ${request.method} to ${new URL(request.url).host}` : "";
  return (
    <figure className="action">
      <figcaption className="label">{label}</figcaption>
      <Values values={values} before={before} />
      <details className="small">
        <summary>{request ? `The exact request${target}` : "The exact arguments"}</summary>
        <pre>
          <Exact>{request ? formatRequest(request) : JSON.stringify(values, null, 2)}</Exact>
        </pre>
        {request && <p className="muted">Its credential is added as it is sent.</p>}
      </details>
    </figure>
  );
}
