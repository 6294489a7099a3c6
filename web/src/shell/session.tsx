import { useMutation } from "@tanstack/react-query";
import { createContext, type ReactNode, use, useState } from "react";
import type { Role } from "../../../src/journal/access-store.ts";
import { ApiError, api, queries, useApi } from "../api.ts";
import { TextField } from "../ui/fields.tsx";
import { ErrorNote, Loading } from "../ui/states.tsx";
import logo from "./logo.svg";

export interface Me {
  name: string;
  role: Role;
  /** May start runs and change things. */
  isAdmin: boolean;
  mayDecide: boolean;
}

const Session = createContext<Me | undefined>(undefined);

export const useMe = (): Me => use(Session) as Me;

export async function signOut(): Promise<void> {
  await api("DELETE", "/session");
  sessionStorage.clear();
  location.assign(document.baseURI);
}

function SignIn(): ReactNode {
  const [token, setToken] = useState("");
  const signIn = useMutation({
    mutationFn: () =>
      api("POST", "/session", undefined, { headers: { authorization: `Bearer ${encodeURI(token.trim())}` } }),
    onSuccess: () => queries.resetQueries(),
  });
  const { error } = signIn;
  const isRefused = error instanceof ApiError ? error.status === 401 : location.search === "?refused";
  return (
    <main className="sign-in">
      <title>Sign in · Dept</title>
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate();
        }}
      >
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to Dept</h1>
        <p className="muted">
          Open the link that <code>dept serve</code> printed, or paste a token from <code>dept tokens create</code>.
        </p>
        <TextField label="Token" type="password" required value={token} onChange={(text) => setToken(text ?? "")} />
        <ErrorNote error={isRefused ? new Error("That token is unknown, has expired or was revoked.") : error} />
        <button type="submit" className="primary" disabled={signIn.isPending}>
          Sign in
        </button>
      </form>
    </main>
  );
}

/** Signing in leaves the address as it is, so a link to a view still leads there. */
export function SignedIn({ children }: { children: ReactNode }): ReactNode {
  const { data, error, refetch } = useApi<Pick<Me, "name" | "role">>("/session");
  if (error instanceof ApiError && error.status === 401) return <SignIn />;
  if (!data)
    return <main className="sign-in">{error ? <ErrorNote error={error} retry={refetch} /> : <Loading />}</main>;
  return (
    <Session value={{ ...data, isAdmin: data.role === "admin", mayDecide: data.role !== "viewer" }}>{children}</Session>
  );
}
