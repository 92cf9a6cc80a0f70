import { PencilRuler } from "lucide-react";
import type { ReactNode } from "react";
import { useCan } from "../../api/session";
import { SpaceLink } from "../../ui/links";

/** Leads admins to the builder, and is not there for others. */
export function BuildLink({ to, look = "", children }: { to?: string; look?: "primary" | ""; children: ReactNode }) {
  if (!useCan("admin")) return null;
  return (
    <SpaceLink to={to ? `build/${to}` : "build"} className={`button ${look}`}>
      <PencilRuler />
      {children}
    </SpaceLink>
  );
}
