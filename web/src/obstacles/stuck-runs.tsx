import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { path, useApi } from "../api.ts";
import { RunProgress } from "./run-progress.tsx";

const MOST_SHOWN = 5;

/** Runs that have work to do, and that no process can go on with. One stays listed when it goes on, to say so. */
export function StuckRuns({ except }: { except: string[] }): ReactNode {
  const { data } = useApi("GET /runs", { query: { status: "working", limit: 200 } }, 5000);
  const stuck = data?.runs.filter(({ interrupted, run_id }) => interrupted && !except.includes(run_id)) ?? [];
  const [shown, setShown] = useState<typeof stuck>([]);
  const unshown = stuck.filter(({ run_id }) => !shown.some((one) => one.run_id === run_id));
  if (unshown.length > 0 && shown.length < MOST_SHOWN) setShown([...shown, ...unshown].slice(0, MOST_SHOWN));
  return (
    <>
      {shown.map(({ run_id, name }) => (
        <section key={run_id} className="card stack tight">
          <h2>A run of {name} was held up</h2>
          <RunProgress id={run_id} />
          <p className="small">
            <Link href={path`/runs/${run_id}`}>Open the run</Link>
          </p>
        </section>
      ))}
      {unshown.length > 0 && <Link href="/runs?status=working">More runs are held up</Link>}
    </>
  );
}
