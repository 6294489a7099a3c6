import "./figures.css";
import type { ReactNode } from "react";

/** As many as figures.css has colours, less the grey that all the rest share. */
export const COLOURED = 6;

/** Round values from 0 to just above `most`. */
export function ticksUpTo(most: number): number[] {
  if (most === 0) return [0];
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = power * ([1, 2, 5].find((factor) => factor * power * 4 >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

export function Swatch({ rank }: { rank: number }): ReactNode {
  return <span className="swatch" data-series={Math.min(rank, COLOURED)} />;
}

interface FiguresProps {
  label: string;
  /** Of the column that names the rows. */
  heading: string;
  columns: readonly string[];
  children: ReactNode;
}

/** A table of numbers, which scrolls sideways where there is no room for it. */
export function Figures({ label, heading, columns, children }: FiguresProps): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it can scroll, so the keyboard must reach it
    <section className="figures" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col">{heading}</th>
            {columns.map((title) => (
              <th key={title} scope="col" className="number">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        {children}
      </table>
    </section>
  );
}

/** Its children name the row. A figure that is not known is a dash. */
export function FigureRow({ figures, children }: { figures: ReactNode[]; children: ReactNode }): ReactNode {
  return (
    <tr>
      <th scope="row">{children}</th>
      {figures.map((figure, column) => (
        <td key={column} className="number">
          {figure ?? "–"}
        </td>
      ))}
    </tr>
  );
}
