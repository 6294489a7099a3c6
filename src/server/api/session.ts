import { z } from "zod";
import { EVERY_ROLE, READERS, ROLES } from "../../service/principal.ts";
import { readBearer, signIn } from "../http/auth.ts";
import { signOut } from "../http/session.ts";
import { route } from "./route.ts";

const who = z.object({ name: z.string(), role: z.enum(ROLES) });

export const sessionRoutes = [
  route("GET /session", {
    operation: "whoAmI",
    summary: "Say whose token this is",
    roles: EVERY_ROLE,
    response: who,
    handle: async ({ principal: { name, role } }) => ({ name, role }),
  }),
  route("POST /session", {
    operation: "signIn",
    summary: "Give a browser a cookie that stands for this token, for a week",
    roles: READERS,
    isRepeatable: true,
    handle: ({ c }) => signIn(c, readBearer(c)),
  }),
  route("DELETE /session", {
    operation: "signOut",
    summary: "End the cookie's session",
    roles: READERS,
    isRepeatable: true,
    handle: ({ c }) => signOut(c),
  }),
];
