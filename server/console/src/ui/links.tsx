import { useCallback } from "react";
import { Link, type LinkProps, useNavigate, useParams, useSearchParams } from "react-router";
import { numberOf } from "./format";

/** A link to a path within the current space. */
export function SpaceLink({ to, ...rest }: LinkProps & { to: string }) {
  const { space } = useParams();
  return <Link to={`/${space}/${to}`} {...rest} />;
}

export function useGo() {
  const { space } = useParams();
  const navigate = useNavigate();
  return useCallback((to: string) => void navigate(`/${space}/${to}`), [navigate, space]);
}

export function RecordLink({ kind, id }: { kind: "run" | "chain" | "event"; id: string }) {
  return (
    <SpaceLink to={`${kind}s/${numberOf(id)}`}>
      {kind} #{numberOf(id)}
    </SpaceLink>
  );
}

/** The main link of a table's row. */
export function RowLink({ to, name, number }: { to: string; name: string; number?: number }) {
  return (
    <SpaceLink to={to} className="row-link">
      {name} {number !== undefined && <span className="muted">#{number}</span>}
    </SpaceLink>
  );
}

/** A filter that lives in the address, so that a link can share it. */
export function useFilter<T extends string = string>(name: string) {
  const [search, setSearch] = useSearchParams();
  const set = (value: string) => {
    const next = new URLSearchParams(search);
    if (value) next.set(name, value);
    else next.delete(name);
    setSearch(next, { replace: true });
  };
  return [(search.get(name) ?? undefined) as T | undefined, set] as const;
}
