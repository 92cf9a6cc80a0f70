import { useQuery } from "@tanstack/react-query";
import { cache, SESSION } from "./cache";
import { hasStatus, server, setCsrf } from "./client";
import type { Body, Role, Session } from "./routes";

export const ROLES: Role[] = ["viewer", "operator", "admin"];

function adopt(session: Session | null) {
  setCsrf(session?.csrf ?? "");
  return session;
}

async function readSession() {
  try {
    return adopt(await server.get("/api/v1/session", {}));
  } catch (error) {
    if (hasStatus(error, 401)) return null;
    throw error;
  }
}

/** Its data is null while nobody is signed in. */
export const useSession = () => useQuery({ queryKey: SESSION, queryFn: readSession, refetchOnMount: false });

export function useCan(role: Role) {
  const session = useSession().data;
  return !!session && ROLES.indexOf(session.role) >= ROLES.indexOf(role);
}

function switchTo(session: Session | null) {
  cache.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== SESSION[0] || queryKey.length > 1 });
  cache.setQueryData(SESSION, adopt(session));
}

export async function signIn(credentials: Body<"post", "/api/v1/session">) {
  switchTo(await server.send("post", "/api/v1/session", {}, credentials));
}

export async function signOut() {
  await server.send("delete", "/api/v1/session", {});
  switchTo(null);
}
