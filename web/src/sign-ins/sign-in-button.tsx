import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api } from "../api.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { ErrorNote } from "../ui/states.tsx";

interface SignInButtonProps {
  agent: string;
  slot: string;
  label?: string;
  className?: string;
}

/** Leaves for the service's own page, which sends the browser back to the callback view. */
export function SignInButton({ agent, slot, label = "Sign in", className }: SignInButtonProps): ReactNode {
  const { isAdmin } = useMe();
  const { mutate, isPending, error } = useMutation({
    mutationFn: () => api("POST /sign-ins/{agent}/{slot}", { agent, slot, body: {} }),
    onSuccess: ({ url }) => location.assign(url),
  });
  if (!isAdmin) return <span className="small muted">Only an admin can sign in.</span>;
  return (
    <>
      <Button label={label} className={className} disabled={isPending} onClick={() => mutate()} />
      <ErrorNote error={error} />
    </>
  );
}
