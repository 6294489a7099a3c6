import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useSearchParams } from "wouter";
import { type ApiError, api, hasStatus, queries } from "../api.ts";
import { Session } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { Form, TextField } from "../ui/fields.tsx";
import { ErrorNote, Loading } from "../ui/states.tsx";
import logo from "./logo.svg";

/** By the code of the server's refusal. A link that is refused leaves that in the address. */
const REFUSALS = new Map([
  ["unauthorized", "That token is unknown, has expired or was revoked."],
  ["forbidden", "A caller's token cannot sign in here.\nUse an admin's, an approver's or a viewer's."],
]);

/** A request of someone who is not signed in gives null. */
const ignoreUnauthorized = (error: ApiError) => (error.status === 401 ? null : Promise.reject(error));

export async function signOut(): Promise<void> {
  await api("DELETE /session", {}).catch(ignoreUnauthorized);
  sessionStorage.clear();
  location.assign(document.baseURI);
}

function SignIn(): ReactNode {
  const [token, setToken] = useState("");
  const [address, setAddress] = useSearchParams();
  // A header cannot hold every character, and no token has the others.
  const authorization = `Bearer ${token.trim().replace(/[^!-~]/g, "?")}`;
  const signIn = useMutation({
    mutationFn: () => api("POST /session", { headers: { authorization } }),
    onSuccess() {
      const kept = [...address].filter(([key]) => key !== "refused");
      if (address.has("refused")) setAddress(kept, { replace: true });
      return queries.resetQueries();
    },
  });
  const { error, isIdle } = signIn;
  const isUnknown = hasStatus(error, 401);
  const refusal = REFUSALS.get(isUnknown ? "unauthorized" : (isIdle && address.get("refused")) || "");
  return (
    <main className="sign-in">
      <title>Sign in · Dept</title>
      <Form className="card stack" onSubmit={signIn.mutate}>
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to Dept</h1>
        <p className="muted">
          Open the link that <code>dept serve</code> printed, or paste a token from <code>dept tokens create</code>.
        </p>
        <TextField label="Token" type="password" required value={token} onChange={(text) => setToken(text ?? "")} />
        <ErrorNote error={refusal ? new Error(refusal) : error} />
        <Button label="Sign in" type="submit" className="primary" disabled={signIn.isPending} />
      </Form>
    </main>
  );
}

/** Signing in leaves the address as it is, so a link to a view still leads there. */
export function SignedIn({ children }: { children: ReactNode }): ReactNode {
  const { data, error, refetch } = useQuery({
    queryKey: ["/session"],
    queryFn: () => api("GET /session", {}).catch(ignoreUnauthorized),
  });
  if (data === null) return <SignIn />;
  if (!data)
    return <main className="sign-in">{error ? <ErrorNote error={error} retry={refetch} /> : <Loading />}</main>;
  return (
    <Session value={{ ...data, isAdmin: data.role === "admin", mayDecide: data.role !== "viewer" }}>{children}</Session>
  );
}
