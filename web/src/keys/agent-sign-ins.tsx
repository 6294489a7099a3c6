import type { ReactNode } from "react";
import { useApi } from "../api.ts";
import { SignInRow } from "./sign-in-row.tsx";

/** Shows nothing for an agent that has no slot with OAuth. */
export function AgentSignIns({ agent }: { agent: string }): ReactNode {
  const slots = useApi("GET /sign-ins", { query: { agent } }).data?.sign_ins ?? [];
  if (slots.length === 0) return null;
  return (
    <section className="card stack">
      <h2>Sign-ins</h2>
      <ul className="plain key-rows flush">
        {slots.map((one) => (
          <SignInRow key={one.slot} signIn={one} />
        ))}
      </ul>
    </section>
  );
}
