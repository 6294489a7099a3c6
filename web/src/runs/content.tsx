import { ExternalLink, Paperclip } from "lucide-react";
import { type ReactNode, type RefObject, useLayoutEffect, useMemo, useRef, useState } from "react";
import { plural, truncate } from "../../../src/base/text.ts";
import type { Attachment, Commit, FileLink } from "../../../src/journal/events.ts";
import { apiUrl, path } from "../api.ts";
import { Exact } from "../pendings/exact.tsx";
import { Button } from "../ui/buttons.tsx";
import { Markdown } from "../ui/markdown.tsx";

const NEAR_PX = 48;
/** A tool step's result can be many megabytes, and drawing all that would freeze the page. */
const MOST_SHOWN = 200_000;
/** A card that is being read or answered is not scrolled away. */
const CARD_IN_USE = ".pending:is(:hover, :focus-within) .undecided";

/** An answer: Markdown for text, and JSON for any other value. */
export function Answer({ value }: { value: unknown }): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const text = useMemo(() => (typeof value === "string" ? value : JSON.stringify(value, null, 2)), [value]);
  if (value == null) return null;
  const shown = showsAll ? text : truncate(text, MOST_SHOWN);
  const rest = text.length - shown.length;
  return (
    <>
      {typeof value === "string" ? <Markdown text={shown} /> : <pre>{shown}</pre>}
      {rest > 0 && <Button label={`Show ${plural(rest, "more character")}`} onClick={() => setShowsAll(true)} />}
    </>
  );
}

/** What was sent, exactly as it was. */
export function Verbatim({ value }: { value: unknown }): ReactNode {
  return typeof value === "string" ? <p className="verbatim">{value}</p> : <Answer value={value} />;
}

function FileChip({ file }: { file: Attachment | FileLink }): ReactNode {
  if ("id" in file) {
    return (
      <a className="outlined file-chip" href={apiUrl(path`/files/${file.id}`)} download={file.name}>
        <Paperclip /> {file.name} <span className="muted">{Math.ceil(file.size / 1024).toLocaleString("en")} KB</span>
      </a>
    );
  }
  const href = /^https?:/i.test(file.url) ? file.url : undefined;
  return (
    <a className="outlined file-chip" href={href} title={file.url} target="_blank" rel="noreferrer noopener">
      <ExternalLink /> {file.name}
    </a>
  );
}

export function Files({ files = [] }: { files?: (Attachment | FileLink)[] }): ReactNode {
  if (files.length === 0) return null;
  return (
    <div className="row">
      {files.map((file) => (
        <FileChip key={"id" in file ? file.id : file.url} file={file} />
      ))}
    </div>
  );
}

/**
 * How far a box follows what grows in it. It never passes the start of an open card, nor the request just above one. A
 * new request takes the reader past those of earlier ones.
 */
function findEnd(box: HTMLElement, hasFollowedUp: boolean): number {
  const card = box.querySelector(`.turn${hasFollowedUp ? ":last-child" : ""} .pending:has(.undecided)`);
  const start = card?.previousElementSibling?.matches(".pending") ? card : card?.closest(".turn");
  return start ? box.scrollTop + start.getBoundingClientRect().top - box.getBoundingClientRect().top : box.scrollHeight;
}

/**
 * For a box that scrolls, with one child. It stays at its end as the child grows, until the reader scrolls up.
 * A change of `latest` takes it there again.
 */
export function useStickToEnd(startsAtEnd: boolean, latest?: string): RefObject<HTMLDivElement | null> {
  const ref = useRef<HTMLDivElement>(null);
  const isStuck = useRef(startsAtEnd);
  const followed = useRef(new Set<string>());
  useLayoutEffect(() => {
    const box = ref.current as HTMLDivElement;
    let top = 0;
    const growth = new ResizeObserver(() => {
      if (!isStuck.current || box.querySelector(CARD_IN_USE)) return;
      box.scrollTo({ top: findEnd(box, followed.current.size > 1) });
      top = box.scrollTop;
    });
    const onScroll = (): void => {
      const isNear = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_PX;
      if (isNear || box.scrollTop < top) isStuck.current = isNear;
      top = box.scrollTop;
    };
    growth.observe(box.firstElementChild as Element);
    box.addEventListener("scroll", onScroll, { passive: true });
    return () => {
      growth.disconnect();
      box.removeEventListener("scroll", onScroll);
    };
  }, []);
  useLayoutEffect(() => {
    if (!latest) return;
    isStuck.current = true;
    followed.current.add(latest);
  }, [latest]);
  return ref;
}

interface ScrollerProps {
  label: string;
  className?: string;
  startsAtEnd?: boolean;
  latest?: string;
  children: ReactNode;
}

/** A part that scrolls by itself, which the keyboard can reach. */
export function Scroller({ label, className = "", startsAtEnd = false, latest, children }: ScrollerProps): ReactNode {
  const box = useStickToEnd(startsAtEnd, latest);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it can scroll, so the keyboard must reach it
    <section ref={box} className={`scroller ${className}`} aria-label={label} tabIndex={0}>
      <div className="stack">{children}</div>
    </section>
  );
}

/** They come from the record, and were verified against the repository. */
export function Commits({ commits = [] }: { commits?: Commit[] }): ReactNode {
  return commits.map(({ repository, branch, commit, member }) => (
    <p key={`${repository} ${branch}`} className="small muted">
      {member} pushed <code title={commit}>{commit.slice(0, 12)}</code> to <code>{branch}</code> of {repository}.
    </p>
  ));
}

/** Says whose conversation or run this is. */
export function Vars({ vars }: { vars: Record<string, string> }): ReactNode {
  if (Object.keys(vars).length === 0) return null;
  return (
    <ul className="plain row small vars" aria-label="Vars">
      {Object.entries(vars).map(([name, value]) => (
        <li key={name}>
          <span className="muted">{name}:</span> <Exact>{value}</Exact>
        </li>
      ))}
    </ul>
  );
}
