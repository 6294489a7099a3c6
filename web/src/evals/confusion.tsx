import type { ReactNode } from "react";
import type { Confusion } from "../../../src/quality/evaluation/types.ts";
import { Figures } from "../ui/figures.tsx";

export function Routing({ label, confusion }: { label: string; confusion: Confusion }): ReactNode {
  const { expected, actual, counts } = confusion;
  return (
    <section className="card stack tight confusion">
      <h2>Routing in {label}</h2>
      <p className="small muted">
        A row is the member that the cases expect, and a column the one that got the work. Two that are mixed up need a
        plainer <code>use_when</code> or <code>not_for</code>.
      </p>
      <Figures label={`Routing in ${label}`} heading="Expected" columns={actual}>
        <tbody>
          {expected.map((wanted, row) => (
            <tr key={wanted}>
              <th scope="row">{wanted}</th>
              {actual.map((got, column) => {
                const count = counts[row]?.[column] ?? 0;
                const tone = got === wanted ? "good" : "bad";
                return (
                  <td key={got} className="number" data-tone={count > 0 ? tone : undefined}>
                    {count.toLocaleString("en")}
                    {count > 0 && got !== wanted && <span className="unseen"> misrouted</span>}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </Figures>
    </section>
  );
}
