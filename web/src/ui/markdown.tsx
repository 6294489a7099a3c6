import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";

/** Parsing can take more than linear time, so a longer text is shown as it is. */
const MAX_LENGTH = 30_000;

function Anchor({ href, children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!/^(https?|mailto):/i.test(href ?? "")) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer noopener">
      {children}
    </a>
  );
}

function Heading({ children }: { children?: ReactNode }): ReactNode {
  return (
    <p>
      <strong>{children}</strong>
    </p>
  );
}

// An image is a link, since loading it would tell its host what the model chose to put in its address.
const COMPONENTS: Components = {
  a: Anchor,
  img: ({ src, alt }) => <Anchor href={src}>{`Image: ${alt || src}`}</Anchor>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  ...Object.fromEntries(["h1", "h2", "h3", "h4", "h5", "h6"].map((tag) => [tag, Heading])),
};

/** Any HTML in the text is shown as text. */
export const Markdown = memo(
  ({ text }: { text: string }): ReactNode => (
    <div className="markdown">
      {text.length > MAX_LENGTH ? (
        <p>{text}</p>
      ) : (
        <ReactMarkdown remarkPlugins={[remarkGfm]} components={COMPONENTS}>
          {text}
        </ReactMarkdown>
      )}
    </div>
  ),
);
